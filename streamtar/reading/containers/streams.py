"""Streams of bytes that can be looked into before they are read."""

import io
import select
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from streamtar.errors import InputError

SIGNATURE_BYTES = 8  # enough to tell every binary format that is read
BLOCK_BYTES = 2**23  # asked of a source at once, since some allocate all that is asked for


class PeekableStream(io.RawIOBase):
    """Wraps anything with a `read` method. Its own reads are short only at the end, or when patience runs out.

    `head` holds the first bytes, which are still to be read. `consumed` counts the bytes read so far.
    """

    def __init__(self, source: Any) -> None:
        self._source, self._ahead, self.consumed, self.ended = source, b"", 0, False
        # Only `read1` leaves nothing in a buffer, where `select` would not see it.
        self._read = source.read1 if isinstance(source, io.BufferedReader) else source.read
        self.head = self.peek()

    def readable(self) -> bool:
        """Always true; libraries ask before they read."""
        return True

    def peek(self) -> bytes:
        """The next few bytes, without consuming them. Empty at the end of the stream."""
        ahead = self.read(SIGNATURE_BYTES)
        self._ahead, self.consumed = ahead + self._ahead, self.consumed - len(ahead)
        return ahead

    def read(self, size: int = -1, patience: float | None = None) -> bytes:
        """Read `size` bytes. With `patience`, give what has come that many seconds after the first byte."""
        parts, self._ahead = [self._ahead[:size]], self._ahead[size:]
        missing, start = size - len(parts[0]), time.monotonic()
        try:
            while missing and not self.ended:
                if patience and missing < size and not self._has_more(start + patience - time.monotonic()):
                    break
                parts.append(self._read(min(missing, BLOCK_BYTES)) or b"")
                start = time.monotonic() if missing == size else start
                missing, self.ended = missing - len(parts[-1]), not parts[-1]
        except OSError as error:
            raise InputError(f"the file cannot be read: {error}") from None
        self.consumed += size - missing
        return b"".join(filter(None, parts))

    def on_disk(self, stack: ExitStack) -> Any:
        """A seekable copy of the rest, for formats whose index comes last. It lasts until `stack` closes."""
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(self, copy)
        copy.seek(0)
        return copy

    def _has_more(self, seconds: float) -> bool:
        return seconds > 0 and bool(select.select([self._source], [], [], seconds)[0])


class BlockReader:
    """Gives an iterator of byte strings the `read` method of a file."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._current = filter(None, blocks), io.BytesIO()

    def read(self, size: int) -> bytes:
        """Up to `size` bytes; none only at the end."""
        if not (data := self._current.read(size)):
            self._current = io.BytesIO(next(self._blocks, b""))
            data = self._current.read(size)
        return data
