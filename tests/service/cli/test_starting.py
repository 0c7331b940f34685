import gc
import signal
import subprocess
import sys

import pytest

from streamtar.core.compiling import kernel
from streamtar_service.cli import starting
from streamtar_service.cli.starting import COMPILING, announcing_compilation, sharing_compilation


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_terminal_is_told_once_of_compiling_and_only_then(is_terminal, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    double = kernel(eval("lambda x: 2 * x"))  # without a source file, it is never cached
    for told in ([COMPILING] * is_terminal, []):
        with announcing_compilation():
            assert (double(1), double(1.5)) == (2, 3)
        assert capsys.readouterr().err.splitlines() == told


@pytest.mark.parametrize(("cores", "compiles", "started"), [(2, True, 1), (2, False, 0), (1, True, 0)])
def test_a_second_process_is_started_only_to_compile_and_ends_with_the_command(cores, compiles, started, monkeypatch):
    processes, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: processes.append(popen(*a, **k)) or processes[-1])
    monkeypatch.setattr(starting, "COMPILING_AHEAD", "import time; time.sleep(60)")
    monkeypatch.setattr(starting, "_cores", lambda: cores)
    double = kernel(eval("lambda x: 2 * x"))
    with sharing_compilation():
        assert not compiles or (double(1), double(1.5)) == (2, 3)
    assert [process.returncode for process in processes] == [-signal.SIGTERM] * started


def test_a_command_goes_on_if_no_second_process_starts(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    with sharing_compilation():
        assert kernel(eval("lambda x: 2 * x"))(1) == 2


def test_the_second_process_compiles_the_search():
    check = "from streamtar.search.gain.bits import tally_each; print(len(tally_each.compiled.signatures))"
    assert subprocess.check_output([sys.executable, "-c", f"{starting.COMPILING_AHEAD}; {check}"]) == b"1\n"


def test_a_command_leaves_the_garbage_collector_as_it_was(cli, table):
    usual = gc.get_threshold()
    cli("learn requests.csv --minimize ms")
    assert gc.get_threshold() == usual


LISTING_IMPORTS = """
import gc, sys
from streamtar_service.cli import main
status = main()
assert gc.isenabled()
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
