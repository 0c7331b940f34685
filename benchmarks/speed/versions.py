"""The working tree and the release, each run in processes of its own on the current environment's packages."""

import io
import json
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
RELEASE = "c7dc04f"  # the commit of version 0.1.0


@dataclass(frozen=True)
class Version:
    """A checkout, and a folder for its compiled loops."""

    root: Path
    compiled: Path

    def python(self, *arguments: object) -> list[str]:
        """The command that runs Python on this version, wherever it is started."""
        settings = [f"PYTHONPATH={self.root}:{self.root / 'service'}", f"NUMBA_CACHE_DIR={self.compiled}"]
        return ["env", *settings, sys.executable, "-P", *map(str, arguments)]

    @contextmanager
    def worker(self) -> Iterator["Worker"]:
        """A process that times this version's library."""
        command = self.python(Path(__file__).with_name("worker.py"))
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
            if (imported := Path(process.stdout.readline().strip())).parent != self.root / "streamtar":
                raise RuntimeError(f"{imported} was imported, and not the version in {self.root}")
            yield Worker(process)


@dataclass(frozen=True)
class Worker:
    """A running `worker.py`."""

    process: subprocess.Popen

    def seconds(self, job: str, events: Path, **settings: object) -> float:
        """How long a job takes on the events in an Arrow file."""
        print(json.dumps([job, str(events), json.dumps(settings)]), file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())


def installed_release() -> Path:
    """The release's source, taken from git on first use."""
    folder = ROOT / "benchmarks" / ".peers" / f"streamtar-{RELEASE}"
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        archive = subprocess.check_output(["git", "archive", RELEASE, "streamtar", "service"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(draft := tempfile.mkdtemp(dir=folder.parent), filter="data")
        Path(draft).rename(folder)
    return folder
