"""The text of TAR3's three files. Every refusal names its file and line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from streamtar.errors import InputError, suggest
from streamtar.reading.cells import CellRule, read_text

UNKNOWN = "?"
SECTIONS = ("NOW", "CHANGES")
COMMENT, COLON, COMMA = (re.compile(rf"(?<!\\){re.escape(mark)}") for mark in "|:,")  # a backslash escapes each


@dataclass(frozen=True, slots=True)
class Line:
    """One line of a file, without its comment, and where it came from."""

    path: Path
    number: int
    text: str

    def refuse(self, cause: str) -> NoReturn:
        """Raise an `InputError` that names the file and the line."""
        raise InputError(f"{self.path.name}, line {self.number}: {cause}")

    def entry(self, expected: str) -> tuple[str, list[str]]:
        """The two sides of `name: value, value`."""
        name, *rest = COLON.split(self.text, maxsplit=1)
        if not (name.strip() and rest and all(values := split(rest[0]))):
            self.refuse(f"expected {expected}, not {self.text[:80]!r}")
        return _unescaped(name), values


@dataclass(frozen=True, slots=True)
class Names:
    """What a .names file declares."""

    classes: list[str]  # worst first
    attributes: dict[str, list[str] | None]  # each one's values, or None if it is continuous
    sections: dict[str, dict[str, list[str]]]  # NOW and CHANGES: by attribute, ["true"], ["ignore"] or values

    def fault(self, attribute: str, value: str) -> str | None:
        """Why an attribute cannot have this value, or None if it can."""
        values = self.attributes[attribute]
        if values is None:
            is_number = isinstance(read_text(value, CellRule("number", len(value))), float)
            return None if is_number else f"{attribute} is continuous, and {value!r} is no number"
        return None if value in values else f"{value!r} is not a value of {attribute}{suggest(value, values)}"


def read_names(path: Path) -> Names:
    """Read a .names file. Raises `InputError` at the first line that is wrong."""
    first, *rest = list(_joined(lines(path))) or [Line(path, 1, "")]
    names = Names(split(first.text), {}, {})
    if len(set(names.classes)) < max(len(names.classes), 2) or not all(names.classes) or COLON.search(first.text):
        first.refuse("expected two or more different classes, worst first, with commas between them")
    section = None
    for line in rest:
        if line.text.removesuffix(":") in SECTIONS:
            section = names.sections.setdefault(line.text.removesuffix(":"), {})
        elif section is None:
            _declare(names, line)
        else:
            _constrain(names, section, line)
    if not names.attributes:
        first.refuse("no attribute follows the classes")
    return names


def read_data(path: Path, names: Names) -> list[list[str]]:
    """The rows, each with its class last."""
    rows, sound = [], [{UNKNOWN} for _ in names.attributes]
    for line in lines(path):
        row = split(line.text)
        if len(row) != len(sound) + 1:
            line.refuse(f"expected {len(sound)} values and a class, and found {len(row)} in all")
        if row[-1] not in names.classes and row[-1] != UNKNOWN:
            line.refuse(f"{row[-1]!r} is not a class; the classes are {', '.join(names.classes)}")
        for attribute, value, known in zip(names.attributes, row, sound, strict=False):
            if value not in known:
                if fault := names.fault(attribute, value):
                    line.refuse(fault)
                known.add(value)
        rows.append(row)
    return rows


def lines(path: Path) -> Iterator[Line]:
    """Yield a file's lines that are not blank, without their comments and final periods."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text") from None
    for number, line in enumerate(text.split("\n"), 1):
        if said := COMMENT.split(line, maxsplit=1)[0].strip().removesuffix(".").rstrip():
            yield Line(path, number, said)


def split(text: str) -> list[str]:
    """The values between unescaped commas, trimmed and unescaped."""
    return list(map(_unescaped, COMMA.split(text)) if "\\" in text else map(str.strip, text.split(",")))


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text.strip())


def _joined(found: Iterator[Line]) -> Iterator[Line]:
    """A list goes on in the next line after a comma."""
    for line in found:
        while line.text.endswith(",") and (more := next(found, None)):
            line = Line(line.path, line.number, line.text + more.text)
        yield line


def _declare(names: Names, line: Line) -> None:
    attribute, values = line.entry("`attribute: continuous` or `attribute: a, b, c`")
    if attribute in names.attributes:
        line.refuse(f"{attribute} is declared twice")
    if len(values) == 1 and values != ["continuous"]:
        line.refuse(f"{attribute} is either `continuous` or has two or more values, not {values[0]!r} alone")
    names.attributes[attribute] = values if len(values) > 1 else None


def _constrain(names: Names, section: dict[str, list[str]], line: Line) -> None:
    attribute, values = line.entry("`attribute: true`, `attribute: ignore` or `attribute: a, b`")
    if attribute not in names.attributes:
        line.refuse(f"{attribute!r} is not an attribute{suggest(attribute, names.attributes)}")
    if attribute in section:
        line.refuse(f"{attribute} is listed twice")
    if values not in (["true"], ["ignore"]):
        for fault in filter(None, (names.fault(attribute, value) for value in values)):
            line.refuse(fault)
    section[attribute] = values
