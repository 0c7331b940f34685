import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOP_FILES = ("pyproject.toml", "constraints.txt", "README.md", ".gitignore", ".dockerignore")


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A fresh clone of the working tree's product, so without whatever git would ignore."""
    origin, clone = tmp_path_factory.mktemp("origin"), tmp_path_factory.mktemp("clone")
    for name in TOP_FILES:
        shutil.copy(ROOT / name, origin)
    for name in ("streamtar", "service", "docker"):
        shutil.copytree(ROOT / name, origin / name, ignore=shutil.ignore_patterns("__pycache__"))
    git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "Copy"], ["clone", ".", clone]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    return clone
