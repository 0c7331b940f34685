"""What the calls that carry events or summaries share: a request's key, and the reading of its body in a thread."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable

from streamtar.core.settings import Settings
from streamtar.errors import InputError
from streamtar.reading import Reading
from streamtar_service.api.call import Call
from streamtar_service.store.posts import Parsed
from streamtar_service.store.retries import Key

MAX_HASHED_ON_LOOP = 512 * 1024  # bytes; their digest takes about as long as a trip to a thread
MAX_KEY_LENGTH = 255  # keys are stored, so they are bounded; a UUID takes 36
GZIP_MAGIC, GZIP_HEADER_SIZE = b"\x1f\x8b", 10  # RFC 1952
DIGEST_SIZE = 16  # the bytes of a body's SHA-256 that are stored with its key
USUAL_INFLATION = 20  # of a compressed body, to judge the memory that it will need; logs shrink about so much


async def key_of(text: str, body: bytes, is_timed: bool = True) -> Key:
    """What tells a retry: the Idempotency-Key if there is one, and the body's digest.

    Without a key, only a body that `is_timed` can be known again, so no other is hashed.
    """
    if not text and not is_timed:
        return Key("", b"")
    if len(text) > 2 and text[0] == text[-1] == '"':  # as the IETF's draft spells a key
        text = text[1:-1]
    if len(text) > MAX_KEY_LENGTH:
        raise InputError(f"an Idempotency-Key has at most {MAX_KEY_LENGTH} characters")
    # A gzip header holds the time of compression, which a retry may change.
    content = memoryview(body)[GZIP_HEADER_SIZE:] if body.startswith(GZIP_MAGIC) else body
    is_small = len(body) <= MAX_HASHED_ON_LOOP
    digest = hashlib.sha256(content) if is_small else await asyncio.to_thread(hashlib.sha256, content)
    return Key(text, digest.digest()[:DIGEST_SIZE])


def inflated_size(call: Call, body: bytes) -> int:
    """About how many bytes a body of events will have once it is decompressed."""
    is_compressed = "content-encoding" in call.headers or body.startswith(GZIP_MAGIC)
    return min(len(body) * (USUAL_INFLATION if is_compressed else 1), call.service.limits.max_bytes)


async def read_in_thread(call: Call, body: bytes, size: int, read: Callable[[], Reading]) -> Reading:
    """Have `read` parse a body that inflates to `size`, once there is room. Its columns count as in flight."""
    reading = await call.share.parse(read, size)
    call.hold(max(0, reading.batch.nbytes - len(body)))  # a compressed body has grown
    return reading


async def parsed(read: Callable[[Settings], Awaitable[Reading]], settings: Settings) -> Parsed:
    """A body for a `Post`, also if it is refused: the stream counts what is lost with it."""
    try:
        return Parsed(await read(settings), settings)
    except InputError as error:
        return Parsed(error, settings)
