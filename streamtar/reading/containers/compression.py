"""Decompression, a block at a time, so that the caller can stop at its limit."""

import gzip
import re
import zlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa

from streamtar.errors import InputError, StreamtarError
from streamtar.reading.limits import Limits, UnsupportedTypeError

BLOCK_BYTES = 2**20  # of output; small beside any limit, and large enough to hide Python's overhead
SNAPPY_IDENTIFIER = b"\xff\x06\x00\x00sNaPpY"  # begins the framed form; a raw block has no signature
SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # pzstd begins with a skippable frame
    "framed snappy": rb"\xff\x06\x00\x00sNaP",
    "bz2": rb"BZh[1-9](?:1AY&|\x17rE8)",
    "xz": rb"\xfd7zXZ\x00",
    "lz4": rb"\x04\x22\x4d\x18",
}
CONTENT_ENCODINGS = {
    "gzip": "gzip",
    "x-gzip": "gzip",
    "deflate": "deflate",
    "zstd": "zstd",
    "snappy": "snappy",
    "x-snappy-framed": "framed snappy",
}

_find_signature = re.compile(b"|".join(b"(%s)" % signature for signature in SIGNATURES.values())).match


def declared_codec(content_encoding: str | None) -> str | None:
    """The codec that a Content-Encoding header names, or None for no compression."""
    encoding = (content_encoding or "").strip().lower()
    if encoding not in ("", "identity", *CONTENT_ENCODINGS):
        raise UnsupportedTypeError(
            f"the content encoding {encoding[:40]!r} cannot be read; use gzip, zstd, snappy, deflate or none"
        )
    return CONTENT_ENCODINGS.get(encoding)


def find_codec(head: bytes, declared: str | None = None) -> str | None:
    """The codec of data that begins with `head`. Senders say `snappy` for both its raw and its framed form."""
    found = _find_signature(head)
    evident = list(SIGNATURES)[found.lastindex - 1] if found and found.lastindex else None
    return evident if declared is None or (declared, evident) == ("snappy", "framed snappy") else declared


def decompress(source: Any, codec: str, limits: Limits) -> Iterator[bytes]:
    """Yield the content of a stream in blocks. Damage or an early end is an InputError."""
    try:
        if codec == "snappy":
            yield _raw_snappy(source, limits)
        elif codec == "framed snappy":
            yield from _framed_snappy(source)
        elif codec == "deflate":
            yield from _inflate(source)
        else:
            # `read1` hands over what precedes any damage, where `read` would drop it.
            yield from iter(partial(_open(source, codec).read1, BLOCK_BYTES), b"")
    except (StreamtarError, MemoryError):
        raise
    except Exception as error:  # each library has error classes of its own
        raise InputError(f"the data cannot be read, as it could not be decompressed ({codec}): {error}") from None


def _open(source: Any, codec: str) -> Any:
    if codec == "gzip":
        return gzip.GzipFile(fileobj=source)
    if codec == "xz":
        import lzma

        return lzma.LZMAFile(source)
    return pa.CompressedInputStream(source, codec)


def _inflate(source: Any) -> Iterator[bytes]:
    inflater = zlib.decompressobj()
    while not inflater.eof:
        compressed = inflater.unconsumed_tail or source.read(BLOCK_BYTES)
        block = inflater.decompress(compressed, BLOCK_BYTES)
        if not (compressed or block or inflater.eof):
            raise EOFError("it ends early")
        yield block
    if inflater.unused_data or source.read(1):
        raise ValueError("more data follows its end")


def _raw_snappy(source: Any, limits: Limits) -> bytes:
    """A raw block can only be unpacked whole, but it begins with its unpacked size."""
    from cramjam import snappy

    block = source.read(limits.max_bytes + 1)
    limits.check_bytes(max(len(block), snappy.decompress_raw_len(block)))
    return bytes(snappy.decompress_raw(block))


def _framed_snappy(source: Any) -> Iterator[bytes]:
    """Each frame is a type byte, a 3-byte length and up to 64 KB of content. The library checks its checksum."""
    from cramjam import snappy

    while header := source.read(4):
        yield bytes(snappy.decompress(SNAPPY_IDENTIFIER + header + source.read(int.from_bytes(header[1:], "little"))))
