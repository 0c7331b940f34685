import gc
import subprocess
import sys

import pytest

from streamtar.core.compiling import kernel
from streamtar_service.cli.starting import COMPILING, announcing_compilation


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_terminal_is_told_once_of_compiling_and_only_then(is_terminal, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    double = kernel(eval("lambda x: 2 * x"))  # without a source file, it is never cached
    for told in ([COMPILING] * is_terminal, []):
        with announcing_compilation():
            assert (double(1), double(1.5)) == (2, 3)
        assert capsys.readouterr().err.splitlines() == told


def test_a_command_leaves_the_garbage_collector_as_it_was(cli, table):
    usual = gc.get_threshold()
    cli("learn requests.csv --minimize ms")
    assert gc.get_threshold() == usual


LISTING_IMPORTS = """
import sys
from streamtar_service.cli import main
status = main()
print(status, *sorted({"numba", "pandas"} & set(sys.modules)))
"""


def _imported_by(*arguments):
    command = [sys.executable, "-c", LISTING_IMPORTS, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1].split()


@pytest.mark.parametrize(("rows", "imported"), [(200, []), (10_000, ["numba"])])
def test_a_text_file_needs_no_pandas_and_a_small_one_no_numba(tmp_path, rows, imported):
    (path := tmp_path / "events.csv").write_text(
        "x,ms\n" + "".join(f"{'ab'[n % 2]},{n % 2 + n % 7}\n" for n in range(rows))
    )
    assert _imported_by("learn", path, "--minimize", "ms") == ["0", *imported]
