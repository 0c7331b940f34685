"""Which format some bytes are in, and in which charset. What cannot be read is refused by its name."""

import codecs
import re
from collections.abc import Collection
from typing import Literal, TypeAlias

from streamtar.errors import InputError
from streamtar.reading.arrow.decoding import ARROW_FILE, ARROW_STREAM, PARQUET
from streamtar.reading.csv.header import find_header
from streamtar.reading.csv.parser import stream_csv
from streamtar.reading.json.parser import stream_json
from streamtar.reading.limits import UnsupportedTypeError
from streamtar.reading.logs import looks_like_logfmt, looks_like_w3c, stream_logfmt, stream_w3c
from streamtar.reading.roles import fold

Format: TypeAlias = Literal["json", "csv", "w3c", "logfmt", "arrow", "parquet"]

TEXT_READERS = {"json": stream_json, "csv": stream_csv, "w3c": stream_w3c, "logfmt": stream_logfmt}
READABLE = "JSON, NDJSON, CSV, TSV, xlsx, Arrow, Parquet, logfmt or a W3C log"
SNIFFED_BYTES = 4096  # a few dozen lines
UNSPECIFIC = ("", "text/plain", "application/octet-stream", "application/x-www-form-urlencoded", "*/*")
MEDIA_TYPES: dict[str, Format | None] = {  # by a word in the type; with None, the content decides
    "json": "json",
    "csv": "csv",
    "tsv": "csv",
    "separated-values": "csv",
    "ms-excel": "csv",  # what Windows calls a .csv file
    "arrow": "arrow",
    "parquet": "parquet",
    "logfmt": "logfmt",
    **dict.fromkeys(("zip", "zstd", "snappy", "x-xz", "lz4", "spreadsheetml", "x-log")),
}
FOREIGN_FILES = {  # by how each begins
    "a PNG image": rb"\x89PNG",
    "a JPEG image": rb"\xff\xd8\xff",
    "a GIF image": rb"GIF8[79]a",
    "a WebP image": rb"RIFF....WEBP",
    "a TIFF image": rb"II\*\0|MM\0\*",
    "a video, sound or HEIC file": rb"\0...ftyp|RIFF....(?:WAVE|AVI )|ID3[\2-\4]|OggS\0|\x1a\x45\xdf\xa3",
    "a PDF document": rb"%PDF-",
    "an old Excel workbook (.xls), or an Office file with a password": rb"\xd0\xcf\x11\xe0",
    "an SQLite database": rb"SQLite format 3\0",
    "a DuckDB database": rb".{8}DUCK.\0",
    "an Avro file": rb"Obj\x01",
    "an ORC file": rb"ORC[\0-\x08\x11]|ORC\n[\0-\x1f]",
    "an HDF5 file": rb"\x89HDF",
    "a NumPy array": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\2-\5]",
    "a Feather file of version 1": rb"FEA1\0",
    "a tar archive": rb".{257}ustar(?:\0|  \0)",
    "a 7z archive": rb"7z\xbc\xaf",
    "a RAR archive": rb"Rar!\x1a",
    "compressed in snappy-java's own framing": rb"\x82SNAPPY\0",
    "a program": rb"\x7fELF|MZ\x90\0|\xcf\xfa\xed\xfe",
    "an HTML page": rb"(?i:\s*<(?:!doctype html|html[ >]))",
    "XML": rb"\s*<(?:\?xml|svg[ >])",
}
FOREIGN_LOGS = {  # lines whose fields have no names
    "an access log in Apache's or nginx's common format": rb'\S+ \S+ \S+ \[\d\d/\w{3}/\d{4}:[^]]+\] "',
    "a container runtime's log (CRI)": rb"\d{4}-\S+ std(?:out|err) [FP] ",
    "a syslog file": rb"<\d{1,3}>\w|[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d \S+ \S+: ",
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
    """Arrow or Parquet, if `head` begins with the signature of one. A CSV header may begin `PAR1,`."""
    if head.startswith((ARROW_FILE + b"\0", ARROW_STREAM)):
        return "arrow"
    return "parquet" if head.startswith(PARQUET) and not head[4:5].isalnum() and head[4:5] != b"," else None


def text_format(text: bytes, goals: Collection[str], named: Format | None = None) -> Format:
    """The format of UTF-8 `text`, given the one that its content type or suffix `named`, if any."""
    head = text[:SNIFFED_BYTES]
    if not head.startswith((b'{"', b"[{")):
        _refuse_foreign(head)
    if named in ("json", "logfmt"):
        return named
    if looks_like_w3c(head):
        return "w3c"
    if named:
        return named
    # A CSV header may begin like `[id]`, and JSON may follow a comment, or the end of a line that was cut.
    begins_as_json = re.match(rb'\s*(?:\{|\[\s*(?:[\[\]{"\d]|null|$)|$)', text)
    if begins_as_json or re.search(rb'\n\{".*\}\r?\n|\n\[\s*\{\s*"', head):
        return "json"
    if looks_like_logfmt(head, goals) and not _has_header(head, goals):
        return "logfmt"
    for what, signature in FOREIGN_LOGS.items():
        if re.match(signature, head) and not _has_header(head, goals):
            raise UnsupportedTypeError(f"the data is {what}; have it written as JSON, or parse it in your log shipper")
    return "csv"


def codec_of(head: bytes, charset: str | None) -> str:
    """The name of the text's charset. A byte-order mark overrules the declared one, as it does in a browser."""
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
    """The error for bytes that `codec` cannot decode."""
    return InputError(f"the text is not valid {codec}")


def _has_header(head: bytes, goals: Collection[str]) -> bool:
    names = find_header(head.decode(errors="replace").replace("\0", "").encode(), goals).names
    return not set(map(fold, goals)).isdisjoint(map(fold, names))


def _refuse_foreign(head: bytes) -> None:
    for what, signature in FOREIGN_FILES.items():
        if re.match(signature, head, re.DOTALL):
            raise UnsupportedTypeError(f"the data is {what}; use {READABLE}")
