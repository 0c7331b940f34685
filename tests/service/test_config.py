import pytest

from streamtar.errors import SettingsError
from streamtar_service.config import Config


def test_the_port_variable_that_kubernetes_sets_is_passed_over(monkeypatch):
    monkeypatch.setenv("STREAMTAR_PORT", "tcp://127.0.0.1:80")
    monkeypatch.setenv("STREAMTAR_PORT_80_TCP_PORT", "80")
    monkeypatch.setenv("STREAMTAR_SERVICE_HOST", "127.0.0.1")
    assert (Config.of().port, Config.of(port=9000).port) == (8000, 9000)
    monkeypatch.setenv("STREAMTAR_PORT", "eighty")
    with pytest.raises(SettingsError, match="port"):
        Config.of()
