import gc
import sys

import numba
import pytest

from streamtar_service.cli.starting import COMPILING, announcing_compilation


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_terminal_is_told_once_of_compiling_and_only_then(is_terminal, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    double = numba.njit(lambda x: 2 * x)
    for told in ([COMPILING] * is_terminal, []):
        with announcing_compilation():
            assert (double(1), double(1.5)) == (2, 3)
        assert capsys.readouterr().err.splitlines() == told


def test_a_command_leaves_the_garbage_collector_as_it_was(cli, table):
    usual = gc.get_threshold()
    cli("learn requests.csv --minimize ms")
    assert gc.get_threshold() == usual
