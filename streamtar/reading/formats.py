"""Which format some bytes are in, and in which charset."""

import codecs
import re
from typing import Literal, TypeAlias

from streamtar.errors import InputError
from streamtar.reading.arrow.decoding import ARROW_FILE, ARROW_STREAM, PARQUET
from streamtar.reading.limits import UnsupportedTypeError

Format: TypeAlias = Literal["json", "csv", "arrow", "parquet"]

GZIP = b"\x1f\x8b"
READABLE = "JSON, NDJSON, CSV, TSV, Arrow or Parquet"
UNSPECIFIC = ("", "text/plain", "application/octet-stream", "application/x-www-form-urlencoded", "*/*")
MEDIA_TYPES: dict[str, Format | None] = {  # by a word in the type
    "json": "json",
    "csv": "csv",
    "tsv": "csv",
    "separated-values": "csv",
    "ms-excel": "csv",  # what Windows calls a .csv file
    "arrow": "arrow",
    "parquet": "parquet",
    "gzip": None,
}
FOREIGN = {
    b"PK\x03\x04": "a zip archive or Excel workbook",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
}


def from_media_type(content_type: str | None) -> tuple[Format | None, str | None]:
    """The format and the charset that a Content-Type names, if it does."""
    media, _, parameters = (content_type or "").lower().partition(";")
    charset = re.search(r'charset\s*=\s*"?([\w.:-]+)', parameters) if parameters else None
    named = [found for word, found in MEDIA_TYPES.items() if word in media]
    if not named and media.strip() not in UNSPECIFIC:
        raise UnsupportedTypeError(f"the content type {media[:80]!r} cannot be read; send {READABLE}")
    return named[0] if named else None, charset[1] if charset else None


def binary_format(head: bytes) -> Format | None:
    for mark, what in FOREIGN.items():
        if head.startswith(mark):
            raise UnsupportedTypeError(f"the data is {what}; use {READABLE}, plain or with gzip")
    if head.startswith((ARROW_FILE + b"\0", ARROW_STREAM)):
        return "arrow"
    return "parquet" if head.startswith(PARQUET) and not head[4:5].isalnum() and head[4:5] != b"," else None


def text_format(head: bytes) -> Format:
    """For UTF-8 text that no one named a format for. A CSV header may begin like `[id]`."""
    begins = re.match(rb'\s*(?:\{|\[\s*(?:[\[\]{"\d]|null|$)|$)', head)
    return "json" if begins or re.search(rb'\n\{".*\}\r?\n', head[:4096]) else "csv"  # a log may begin mid-line


def codec_of(head: bytes, charset: str | None) -> str:
    """A byte-order mark overrules the declared charset, as it does in a browser."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if not charset or head.startswith(codecs.BOM_UTF8):
        return "utf-8"
    try:
        b"    ".decode(charset, "ignore")  # codecs such as zlib are no charsets
    except (LookupError, ValueError):
        raise UnsupportedTypeError(f"the charset {charset[:40]!r} is unknown; use UTF-8") from None
    return codecs.lookup(charset).name


def not_in_charset(codec: str) -> InputError:
    return InputError(f"the text is not valid {codec}")
