"""A table for people to read, as text or as HTML. Its cells stay text in both, whatever the events held."""

import html
import io
import math
import re
from dataclasses import dataclass, field

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

UNWRAPPED = 10_000  # columns, where there is no screen to fit
MIN_PROSE_WIDTH = 16  # a narrower column of prose would break words apart
# What a terminal would obey rather than show: controls, line separators, and changes of writing direction.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Sheet:
    """A heading, a table of text cells under it, and notes below. With no rows, the table is left out."""

    heading: str
    columns: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    prose: frozenset[int] = frozenset()  # the columns that align left and may wrap; the others hold figures

    def as_text(self, width: int = UNWRAPPED) -> str:
        """Plain text that fits `width` columns. If the table cannot, each row becomes a paragraph."""
        console = Console(file=(text := io.StringIO()), width=width, height=1, color_system=None, force_jupyter=False)
        console.print(Text(printable(self.heading)))
        if self.rows:
            fits = self._figures_width() + MIN_PROSE_WIDTH * bool(self.prose) <= width
            console.print(self._table() if fits else self._stacked())
        for note in self.notes:
            console.print(Text(printable(note)))
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines())

    def as_html(self) -> str:
        """An HTML fragment for a notebook, with every cell escaped."""

        def line(tag: str, cells: list[str]) -> str:
            sides = ("left" if at in self.prose else "right" for at in range(len(cells)))
            styled = zip(sides, map(_escaped, cells), strict=True)
            return "<tr>" + "".join(f'<{tag} style="text-align:{s}">{cell}</{tag}>' for s, cell in styled) + "</tr>"

        body = "".join(line("td", row) for row in self.rows)
        table = f"<table><thead>{line('th', self.columns)}</thead><tbody>{body}</tbody></table>" if body else ""
        notes = "".join(f"<p><small>{_escaped(note)}</small></p>" for note in self.notes)
        # The classes keep MathJax from reading `$5 to $10` as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{_escaped(self.heading)}</p>{table}{notes}</div>'

    def _table(self) -> Table:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for at, name in enumerate(self.columns):
            prose = at in self.prose
            table.add_column(
                Text(printable(name)), justify="left" if prose else "right", overflow="fold", no_wrap=not prose
            )
        for row in self.rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        return table

    def _stacked(self) -> Text:
        """For a narrow screen: each row as a paragraph of named cells."""
        rows = (zip(self.columns, row, strict=True) for row in self.rows)
        paragraphs = (", ".join(f"{name} {cell}".strip() for name, cell in cells if cell) for cells in rows)
        return Text("\n" + "\n\n".join(map(printable, paragraphs)) + "\n")

    def _figures_width(self) -> int:
        columns = enumerate(zip(self.columns, *self.rows, strict=True))
        return sum(max(map(len, cells)) + 2 for at, cells in columns if at not in self.prose)


def printable(text: str) -> str:
    r"""Text with its control characters spelled as JSON spells them.

    >>> print(printable("red\x1b[31m"))
    red\u001b[31m
    """
    return UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def figure(number: float | None, precision: float = 0, sign: str = "") -> str:
    """A number to three significant digits, or with as many more as show a difference of `precision`.

    >>> figure(6.8954), figure(1234567.8), figure(40.75494, 0.002), figure(0.00002), figure(1.5e20)
    ('6.90', '1,234,568', '40.755', '0.0000200', '1.5e+20')
    """
    if number is None:
        return ""
    if not 1e-7 < abs(number) < 1e15:
        return f"{number:{sign}.3g}"
    places = 2 - math.floor(math.log10(abs(number)))
    if precision > 0:
        places = min(max(places, -math.floor(math.log10(precision))), places + 10)
    return f"{number:{sign},.{max(places, 0)}f}"


def percent(share: float | None, sign: str = "") -> str:
    """A share, with enough digits that one near 0 or 1 is told from it.

    >>> percent(0.0971), percent(0.0002), percent(0.9998), percent(1)
    ('9.7%', '0.020%', '99.980%', '100.0%')
    """
    if share is None:
        return ""
    gap = min(abs(share), 1 - abs(share))
    return f"{share:{sign}.{max(1, -1 - math.floor(math.log10(gap))) if gap > 1e-9 else 1}%}"


def _escaped(text: str) -> str:
    return html.escape(printable(text))
