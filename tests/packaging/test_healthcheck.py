"""The container's health check looks for the service where the service listens."""

import runpy
from pathlib import Path
from unittest.mock import patch

import pytest

from streamtar_service.config import Config

SCRIPT = Path(__file__).parents[2] / "docker" / "healthcheck.py"


@pytest.mark.parametrize("port", ["9001", "", "tcp://192.0.2.1:80"])
def test_it_reads_the_port_as_the_service_does(monkeypatch, port):
    monkeypatch.setenv("STREAMTAR_PORT", port)
    with patch("http.client.HTTPConnection") as connection:
        connection.return_value.getresponse.return_value.status = 200
        with pytest.raises(SystemExit) as ended:
            runpy.run_path(str(SCRIPT))
    assert not ended.value.code
    assert connection.call_args.args == ("127.0.0.1", Config.of().port)
