"""Every version's schema is strict, and a released one never changes."""

import hashlib

import msgspec
import pytest
from msgspec import Struct

from streamtar import FormatError, Settings
from streamtar.engine.stream import Stream
from streamtar.storage import codec, conversion, v1
from streamtar.storage.migrations import SCHEMAS, STEPS, VERSION
from streamtar_service.store import records
from tests.storage.frozen import journal_records, stored

FORMS = conversion.FORMS | records.FORMS
KINDS = {form.tag: kind for kind, form in FORMS.items()}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Format-1 bytes of every kind of record, with their tags."""
    return [("Stream", stored("history")), *journal_records(tmp_path_factory.mktemp("killed"))]


def _parts(schema):
    """Every Struct class that a schema's records can hold."""
    found, waiting = {}, list(msgspec.inspect.multi_type_info(list(schema.values())))
    while waiting:
        info = waiting.pop()
        if isinstance(info, msgspec.inspect.StructType):
            found[info.cls] = info
            waiting += [field.type for field in info.fields]
        else:
            waiting += getattr(info, "types", ())
            waiting += [getattr(info, name) for name in ("item_type", "value_type") if hasattr(info, name)]
    return found


def _maps(typed, plain):
    """Each Struct in a decoded record, beside the plain dict that the same bytes give."""
    if isinstance(typed, Struct) and isinstance(plain, dict):
        yield type(typed), plain
        for name, value in plain.items():
            yield from _maps(getattr(typed, name), value)
    elif isinstance(typed, dict):
        for name, value in typed.items():
            yield from _maps(value, plain[name])
    elif isinstance(typed, tuple):
        for pair in zip(typed, plain, strict=True):
            yield from _maps(*pair)


@pytest.mark.parametrize("version", [1, VERSION])
def test_a_missing_or_unknown_field_is_an_error_anywhere(released, version):
    tried = set()
    for tag, data in released:
        if version == VERSION:
            data = codec.encode(codec.decode(data, KINDS[tag], FORMS), FORMS)
        content = bytes(codec.unpack(data)[1])
        record = msgspec.msgpack.decode(content)
        for part, fields in _maps(msgspec.msgpack.decode(content, type=SCHEMAS[version][tag]), record):
            whole = dict(fields)
            for name in {*whole, "surplus"} - {name for other, name in tried if other is part}:
                tried.add((part, name))
                if name in whole:
                    del fields[name]
                else:
                    fields[name] = None
                with pytest.raises(FormatError, match=f"field `{name}`|no kind of goal"):
                    codec.decode(codec.pack(version, msgspec.msgpack.encode(record)), KINDS[tag], FORMS)
                fields.update(whole)
                fields.pop("surplus", None)
    reached = {part for part, _ in tried}
    assert reached >= {part for part, info in _parts(v1.RECORDS).items() if version == 1 and not info.array_like}
    assert reached >= {SCHEMAS[version][tag] for tag in v1.RECORDS}


def test_no_field_of_the_newest_schema_has_a_default():
    for part, info in _parts(SCHEMAS[VERSION]).items():
        assert info.forbid_unknown_fields, part
        assert all(field.required for field in info.fields), part


def test_format_1_is_frozen():
    shape = sorted(
        (part.__name__, [(field.encode_name, field.required) for field in info.fields])
        for part, info in _parts(v1.RECORDS).items()
    )
    assert hashlib.sha256(repr(shape).encode()).hexdigest()[:16] == "73573cb79f74baa7"


def test_the_chain_is_whole_and_no_tag_is_ever_dropped():
    assert list(STEPS) == list(range(1, VERSION))
    assert all(SCHEMAS[version].keys() <= SCHEMAS[version + 1].keys() for version in STEPS)
    assert KINDS.keys() == SCHEMAS[VERSION].keys()


def test_a_record_opens_with_its_tag_and_is_not_read_as_another(released):
    for tag, data in released:
        data = codec.encode(codec.decode(data, KINDS[tag], FORMS), FORMS)
        assert next(iter(msgspec.msgpack.decode(codec.unpack(data)[1]).items())) == ("tag", tag)
        with pytest.raises(FormatError, match=r"\$\.tag"):
            codec.decode(data, Settings if tag == "Stream" else Stream)


def test_a_slice_with_other_settings_than_its_stream_is_refused():
    record = msgspec.msgpack.decode(codec.unpack(stored("saved"))[1])
    record["timeline"]["slices"][0]["summary"]["settings"]["goals"]["latency"] = "max"
    with pytest.raises(FormatError, match="other settings"):
        codec.decode(codec.pack(1, msgspec.msgpack.encode(record)), Stream)
