"""OTLP's two encodings over HTTP. A reply has the encoding of its request."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from streamtar_service.otlp.json import as_protobuf
from streamtar_service.otlp.wire import encode


@dataclass(frozen=True, slots=True)
class Encoding:
    """How requests are decoded, and how the three replies are written."""

    media_type: str
    as_protobuf: Callable[[bytes, str], bytes]  # from a body and the name of its message
    success: bytes
    partial_success: Callable[[str, int, str], bytes]  # from the count's key in JSON, the count, and why
    status: Callable[[int, str], bytes]  # a google.rpc.Status, from its code and message


PROTOBUF = Encoding(
    "application/x-protobuf",
    lambda body, _: body,
    b"",
    lambda _, count, why: encode(encode(count, why.encode(errors="replace"))),
    lambda code, message: encode(code, message.encode(errors="replace")),
)
JSON = Encoding(
    "application/json",
    as_protobuf,
    b"{}",
    lambda key, count, why: json.dumps({"partialSuccess": {key: str(count), "errorMessage": why}}).encode(),
    lambda code, message: json.dumps({"code": code, "message": message}).encode(),
)
ENCODINGS = {encoding.media_type: encoding for encoding in (PROTOBUF, JSON)}


def encoding_of(content_type: str) -> Encoding | None:
    """The encoding that a Content-Type header names, if any."""
    return ENCODINGS.get(content_type.partition(";")[0].strip().lower())
