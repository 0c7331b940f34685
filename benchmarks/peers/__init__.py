"""Runs the batch tools that streamtar is measured against, each from PyPI in an environment of its own."""

import json
import subprocess
import tempfile
import venv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
PACKAGES = {"pysubgroup": "pysubgroup==0.9.0", "subdisc": "pysubdisc==0.2.1161"}  # SubDisc also needs Java
LIST_PEERS = {"figs": "imodels==3.0.4"}


@dataclass(frozen=True)
class Run:
    seconds: float  # from a loaded frame to the top ten
    selected: np.ndarray  # the rows that its top rule selects


def run(peer: str, attributes: pd.DataFrame, up: np.ndarray, rows: np.ndarray, search: str, limit: float) -> Run | None:
    """Search `rows` at depth 3 with 0.5% minimum support. None if that takes more than `limit` seconds."""
    python = _environment(peer)
    with tempfile.TemporaryDirectory() as folder:
        _write_table(folder, attributes, up, rows)
        try:
            subprocess.run(
                [python, HERE / f"with_{peer}.py", folder, search], check=True, timeout=limit, capture_output=True
            )
        except subprocess.TimeoutExpired:
            return None
        result = json.loads(Path(folder, "result.json").read_text())
    return Run(result["seconds"], np.array(result["selected"], bool))


def predictions(attributes: pd.DataFrame, up: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
    """What FIGS with five splits, and a tree with six leaves, predict for every row after learning `rows`."""
    with tempfile.TemporaryDirectory() as folder:
        _write_table(folder, attributes, up, rows)
        subprocess.run([_environment("figs"), HERE / "with_figs.py", folder], check=True, capture_output=True)
        return {name: np.array(values) for name, values in json.loads(Path(folder, "result.json").read_text()).items()}


def _write_table(folder: str, attributes: pd.DataFrame, up: np.ndarray, rows: np.ndarray) -> None:
    table = attributes.set_axis([f"a{at}" for at in range(attributes.shape[1])], axis=1)
    table.assign(up=up, learn=np.isin(np.arange(len(up)), rows)).to_csv(Path(folder, "table.csv"), index=False)


def _environment(peer: str) -> Path:
    folder = HERE.parent / ".peers" / peer
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True)
        subprocess.run(
            [folder / "bin" / "python", "-m", "pip", "install", "--quiet", (PACKAGES | LIST_PEERS)[peer]], check=True
        )
        (folder / "ready").touch()
    return folder / "bin" / "python"
