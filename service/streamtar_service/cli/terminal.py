"""Standard output holds the answer alone. Progress and remarks go to standard error."""

import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from streamtar.answers.sheet import UNWRAPPED, Sheet, printable


def tell(remark: str) -> None:
    """Print a remark on standard error."""
    print(printable(remark), file=sys.stderr, flush=True)


def as_text(sheets: Sequence[Sheet]) -> str:
    """The sheets as text, fitted to the terminal. In a pipe or file, each row stays on one line."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else UNWRAPPED
    return "\n\n".join(sheet.as_text(width) for sheet in sheets)


def write(output: str | bytes) -> None:
    """Print text, or pass on JSON or CSV. Only a terminal gets those with their control characters spelled out."""
    if isinstance(output, str):
        print(output, flush=True)
    elif sys.stdout.isatty():
        write("\n".join(map(printable, output.decode().removesuffix("\r\n").split("\r\n"))))
    else:
        sys.stdout.buffer.write(output if output.endswith(b"\n") else output + b"\n")
        sys.stdout.buffer.flush()


@contextmanager
def progress(doing: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """A bar of bytes that leaves no trace, on a terminal only. It yields a function that takes the bytes done."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (doing, bars.BarColumn(), bars.DownloadColumn(), bars.TimeRemainingColumn())
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(doing, total=total)
        yield lambda done: bar.update(task, completed=done)
