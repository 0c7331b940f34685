"""The service as a real process on loopback, for tests and benchmarks."""

import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import httpx

COMMAND = [sys.executable, "-m", "streamtar_service.server"]
PATIENCE = 120  # seconds; a first start compiles the kernels


class RefusedToStartError(Exception):
    """The service ended before it was ready. The message is what it printed."""


class Running:
    """`with Running(directory, max_streams=3) as service`. Keywords are the fields of `Config`."""

    def __init__(self, data_dir: Path, command: list[str] = COMMAND, **settings: object) -> None:
        self.data_dir = data_dir
        self.settings = {"data_dir": data_dir, "port": 0, **settings}
        self.http = httpx.Client(timeout=PATIENCE, trust_env=False)
        self._command = command
        self._log = data_dir.with_name(f"{data_dir.name}.log")

    def start(self) -> None:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("STREAMTAR_")}
        environment |= {f"STREAMTAR_{name.upper()}": str(value) for name, value in self.settings.items()}
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                self._command, env=environment, stdout=subprocess.PIPE, stderr=log, text=True
            )
        with self.process.stdout as output:
            self.url = output.readline().strip() if select.select([output], [], [], PATIENCE)[0] else ""
        if not self.url:
            self.kill()
            raise RefusedToStartError(self.log)
        self.http.base_url = self.url

    def stop(self) -> None:
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(PATIENCE) == 0, self.log

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    @property
    def log(self) -> str:
        return self._log.read_text()

    def __enter__(self) -> "Running":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()
        self.kill()
