"""Does `tar3` reach the best known worths of four classic data sets, and with how many of 20 seeds?

    python benchmarks/tar3_worths.py FOLDER

FOLDER holds housing, iris, car and weather, each as .names, .data and .cfg. Housing's worth is that of a published
TAR3 run, and the others come from exhaustive search. The exit status is 1 if a worth is missed too often.
"""

import argparse
from pathlib import Path

from streamtar import tar3_files

WORTHS = {"housing": 1.959372, "iris": 1.691120, "car": 2.206201, "weather": 1.130435}
SEEDS, ENOUGH = 20, 18


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder, passed = parser.parse_args().folder, True
    print("| data | best known | default seed | seeds that reach it | treatment |\n|---|---|---|---|---|")
    for stem, worth in WORTHS.items():
        tops = [tar3_files.learn(folder / f"{stem}.names", seed=seed)[0] for seed in range(SEEDS)]
        reached = [abs(top.score - worth) <= 1e-5 for top in tops]
        passed &= reached[0] and sum(reached) >= ENOUGH
        print(f"| {stem} | {worth:.6f} | {tops[0].score:.6f} | {sum(reached)} of {SEEDS} | `{tops[0].text}` |")
    return 0 if passed else 1


if __name__ == "__main__":
    raise SystemExit(main())
