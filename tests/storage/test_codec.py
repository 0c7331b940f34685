"""Bytes that are damaged, foreign or newer are refused, and arrays come back exactly."""

import pickle

import msgspec
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamtar import FormatError, TreatmentLearner
from streamtar.storage import arrays, codec
from streamtar.storage.migrations import VERSION
from tests.storage.frozen import stored


@pytest.fixture(scope="module")
def data():
    return TreatmentLearner.from_bytes(stored("history")).to_bytes()


def test_damaged_foreign_and_newer_bytes_are_refused_by_name(data):
    cases = {
        "checksum": [data[:-1], data[:99] + bytes([data[99] ^ 1]) + data[100:]],
        "not written by streamtar": [b"", pickle.dumps({})],
        f"format version {VERSION + 1}": [data[:9] + bytes([VERSION + 1]) + data[10:]],
        "format version 0": [data[:9] + b"\0" + data[10:]],
        "damaged": [
            data[:9] + b"\1" + data[10:],  # under another version's header
            data[:15] + b"\xff" * 8 + data[23:],
            data[:15] + b"\1" + b"\0" * 7 + data[23:],
            codec.pack(VERSION, b"\xc1"),
            codec.encode(TreatmentLearner({"y": "min"}).settings),
        ],
    }
    for message, variants in cases.items():
        for variant in variants:
            with pytest.raises(FormatError, match=message):
                TreatmentLearner.from_bytes(variant)


def _array(values, dtype="<f8"):
    array = np.asarray(values, dtype)
    return [dtype, array.shape, dtype, array.tobytes()]


@pytest.mark.parametrize(
    ("path", "forged", "message"),
    [
        ("tail.columns.region.codes", _array([10**6] * 3440, "<i4"), "do not fit"),
        ("tail.columns.region.codes", _array([0] * 3440), "an array of <i4"),
        ("tail.columns.region.labels", [b"", b""], "no offsets"),
        ("tail.columns.region.labels", [np.int32([0, 99]).tobytes(), b"eu"], "damaged"),
        ("tail.columns.region.labels", [np.int32([0, 1]).tobytes(), b"\xff"], "UTF8"),
        ("tail.times", ["<f8", [3440], "<f8", b"short"], "damaged"),
        ("tail.times", ["|O", [1], "|O", b"\0" * 8], "Invalid enum value"),
        ("block", 10, "do not fit"),
        ("timeline.slices.0.dates.marks", _array([1]), "do not fit"),
        ("watches.0.stride", 0, "do not fit"),
        ("watches.0.sums", _array([[[1]]]), "do not fit"),
        ("monitor.eras", _array([1]), "do not fit"),
        ("monitor.reference_size", 1, "do not fit"),
        ("monitor.model.lows", _array([]), "do not fit"),
        ("monitor.reference.0.times", _array([]), "do not fit"),
        ("settings.sample_size", -1, "sample_size"),
    ],
)
def test_parts_that_do_not_fit_are_refused_before_any_loop_reads_them(data, path, forged, message):
    record = part = msgspec.msgpack.decode(codec.unpack(data)[1])
    *parents, name = path.split(".")
    for step in parents:
        part = part[int(step) if step.isdigit() else step]
    assert name in part
    part[name] = forged
    with pytest.raises(FormatError, match=message):
        TreatmentLearner.from_bytes(codec.pack(VERSION, msgspec.msgpack.encode(record)))


@settings(derandomize=True, deadline=None)
@given(st.floats(), st.integers(0, 2047))
def test_one_odd_cell_among_small_whole_numbers_survives(odd, at):
    cells = np.arange(2048.0)
    cells[at] = odd
    array = cells.reshape(2, -1).T  # not contiguous
    np.testing.assert_array_equal(arrays.load_floats(arrays.store_array(array)), array)


@pytest.mark.parametrize("rows", [slice(None), slice(1, 3), slice(2, 2)])
def test_a_slice_of_labels_stores_only_its_own_text(rows):
    labels = pa.array(["secret", "são", "", "other"])[rows]
    kept = arrays.store_labels(labels)
    assert bytes(kept.text).decode() == "".join(labels.to_pylist())
    assert arrays.load_labels(kept).equals(labels)
