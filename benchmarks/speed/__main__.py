"""`python -m benchmarks.speed [SECTION...]` prints each path's speed, and its ratio to what it is measured beside.

`targets` installs the release beside the tree, and needs the git history for that. `features` times each kind of
question, OTLP and Kafka through their interfaces.
"""

import argparse
import os
import platform
from pathlib import Path

import streamtar
from benchmarks.speed import features, library, scale, service, targets

SECTIONS = {
    "features": features.through_interfaces,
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
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", default=["targets"], help=f"targets (default), {', '.join(SECTIONS)}"
    )
    parser.add_argument("--logs", type=Path, help="for targets: your own NDJSON logs, with the field duration_ms")
    given = parser.parse_args()
    if unknown := set(given.sections) - {"targets", *SECTIONS}:
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for name in given.sections:
        print(f"\n== {name}")
        if name == "targets":
            targets.against_targets(given.logs)
        else:
            streamtar.warm_up()
            SECTIONS[name]()


main()
