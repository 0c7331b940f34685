"""Times the library on request, in whichever version of it is on the path. It imports nothing else of the tree.

Each line of input is a job in JSON, and each line of output is the seconds that the job took.
"""

import json
import sys
import time
from functools import cache

import polars as pl

import streamtar

NEW_EVENTS = 100  # before each fresh answer

frame_at = cache(pl.read_ipc)


def learn(path: str, settings: str) -> streamtar.TreatmentLearner:
    learner = streamtar.TreatmentLearner(**json.loads(settings))
    learner.learn_many(frame_at(path))
    learner.view()  # so that no work is left waiting
    return learner


learned = cache(learn)


def answer(path: str, settings: str) -> None:
    learner = learned(path, settings)
    learner.learn_many(frame_at(path)[:NEW_EVENTS])
    learner.treatments()


if __name__ == "__main__":
    print(streamtar.__file__, flush=True)
    for line in sys.stdin:
        job, *arguments = json.loads(line)
        start = time.perf_counter()
        {"learn": learn, "answer": answer}[job](*arguments)
        print(time.perf_counter() - start, flush=True)
