"""OpenTelemetry's protocol (OTLP), from a request's bytes to events. In the order that data passes through:

schema          the fields of OTLP's messages that are read
json            a body in JSON is rewritten as protobuf, so that all else is written once
wire            protobuf's bytes
messages        a field of many messages at once
attributes      keys and values become named columns
signals         a span or a log record becomes a row, which the library's reader takes from there
reader          walks a request, or several at once
encodings       which encoding a request has, and the replies in it
"""
