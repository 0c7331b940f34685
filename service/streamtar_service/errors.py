"""What the service raises on purpose, beyond the library's errors."""

import logging
import traceback

from streamtar.errors import StreamtarError

log = logging.getLogger("streamtar")


class NotFoundError(StreamtarError):
    """There is no such stream, watch or file."""


class MethodNotAllowedError(StreamtarError):
    """A path exists, but takes only the methods in `details["allowed"]`."""


class ConflictError(StreamtarError):
    """A stream exists with other settings. `details["fields"]` names those that differ."""


class OffsetConflictError(ConflictError):
    """A batch does not continue from the offsets that its stream has reached."""


class KeyReusedError(StreamtarError):
    """An Idempotency-Key came with another body than the first time."""


class UnauthorizedError(StreamtarError):
    """A call lacks a valid token."""


class ForbiddenError(StreamtarError):
    """A call's token, origin or host does not allow it."""


class StalledError(StreamtarError):
    """An upload stood still for too long."""


class BusyError(StreamtarError):
    """Too much work is waiting. The same call may succeed shortly."""


class StoreError(StreamtarError):
    """The data directory cannot be opened or written."""


class DamagedError(StoreError):
    """A stream's files are damaged, missing or of a newer format. They are left as they are."""


class InternalError(StreamtarError):
    """The service met a fault of its own, which it has logged."""


def log_fault(doing: str, error: BaseException) -> None:
    """Log where a fault arose, but not its message, which may quote an event."""
    trace = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s while %s\n%s", type(error).__name__, doing, trace)


def log_damage(stream: str, cause: str) -> None:
    """Log that a stream cannot be served."""
    log.error("stream %s is DAMAGED and not served; its files are left as they are: %s", stream, cause)
