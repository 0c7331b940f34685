"""`python -m benchmarks.speed [SECTION...]` prints each path's speed, and its ratio to what it is measured beside."""

import argparse
import os
import platform

import streamtar
from benchmarks.speed import library, scale, service

SECTIONS = {
    "peers": library.beside_batch_tools,
    "learning": library.learning,
    "shapes": library.shapes,
    "questions": library.questions,
    "ingest": service.ingest,
    "polls": service.polls,
    "overhead": service.overhead,
    "service": service.other_calls,
    "commands": service.commands,
    "scale": scale.flatness,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; default: all")
    chosen = parser.parse_args().sections or SECTIONS
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    streamtar.warm_up()
    for name in chosen:
        print(f"\n== {name}")
        SECTIONS[name]()


main()
