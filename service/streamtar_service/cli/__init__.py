"""The `streamtar` command.

parser, flags              the arguments; nothing heavy is imported until a command runs
aims, sources              the settings that the flags mean, and the files that they apply to
asking, remote, serving    the commands; `consuming` is the one for Kafka
reports, terminal          what they print
starting                   less time before the first line, and a word when the engine is being compiled
"""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module

from streamtar.errors import StreamtarError
from streamtar_service.cli.parser import UsageError, parse
from streamtar_service.cli.starting import importing, spare_pandas


def main() -> int:
    """The entry point: run the process's arguments, and return the exit status."""
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    status = run(sys.argv[1:], owns_process=True)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a Ctrl-C while Python shuts down would print a traceback
    gc.freeze()  # or Python would search all of numba's objects for garbage as it exits
    return status


def run(arguments: Sequence[str], owns_process: bool = False) -> int:
    """Run a command and give its exit status. Whatever goes wrong is one line on standard error."""
    try:
        with importing() if owns_process else nullcontext():
            given = parse(arguments)
            if owns_process:
                spare_pandas(getattr(given, "files", ()))
            module, function = given.run.split(":")
            command = getattr(import_module(f"{__name__}.{module}"), function)
        command(given)
        sys.stdout.flush()
    except KeyboardInterrupt as stop:
        return _fail(stop, [], 128 + signal.SIGINT)
    except BrokenPipeError:
        _abandon_output()
        return 128 + signal.SIGPIPE
    except StreamtarError as error:
        return _fail(error, [str(error)], 2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        _abandon_output()
        return _fail(error, [": ".join(filter(None, [str(error.filename or ""), error.strerror or str(error)]))], 1)
    except Exception as error:
        if os.environ.get("STREAMTAR_TRACEBACK"):
            raise
        return _fail(error, [f"unexpected {type(error).__name__}: {error}", "STREAMTAR_TRACEBACK=1 shows where"], 1)
    return 0


def _fail(error: BaseException, causes: list[str], status: int) -> int:
    from streamtar.answers.sheet import printable

    if parts := [*causes, *getattr(error, "__notes__", ())]:
        print("streamtar:", printable("; ".join(parts)), file=sys.stderr)
    return status


def _abandon_output() -> None:
    """Python flushes standard output once more at exit, and would report the same failure again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
