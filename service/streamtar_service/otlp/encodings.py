"""OTLP's two encodings over HTTP. A reply has the encoding of its request."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from streamtar_service.otlp.json import JsonMessages
from streamtar_service.otlp.messages import Allowance, Messages
from streamtar_service.otlp.protobuf import ProtobufMessages, encode
from streamtar_service.otlp.schema import Message


@dataclass(frozen=True, slots=True)
class Encoding:
    """How requests are decoded, and how the three replies are written."""

    media_type: str
    decode: Callable[[Sequence[bytes], type[Message], Allowance], Messages]
    success: bytes
    partial_success: Callable[[str, int, str], bytes]  # from the count's key in JSON, the count, and why
    status: Callable[[int, str], bytes]  # a google.rpc.Status, from its code and message


PROTOBUF = Encoding(
    "application/x-protobuf",
    ProtobufMessages.decode,
    b"",
    lambda _, count, why: encode(encode(count, why.encode(errors="replace"))),
    lambda code, message: encode(code, message.encode(errors="replace")),
)
JSON = Encoding(
    "application/json",
    JsonMessages.decode,
    b"{}",
    lambda key, count, why: json.dumps({"partialSuccess": {key: str(count), "errorMessage": why}}).encode(),
    lambda code, message: json.dumps({"code": code, "message": message}).encode(),
)
ENCODINGS = {encoding.media_type: encoding for encoding in (PROTOBUF, JSON)}


def encoding_of(content_type: str) -> Encoding | None:
    """The encoding that a Content-Type header names, if any."""
    return ENCODINGS.get(content_type.partition(";")[0].strip().lower())
