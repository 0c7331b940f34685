"""All of a working object's state is stored, and all that is stored is read back."""

import dataclasses
from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pyarrow as pa
import pytest
from msgspec import Struct

from streamtar import TreatmentLearner
from streamtar.core.columns import Column
from streamtar.storage import codec
from streamtar.storage.v2 import ArrayV2, LabelsV2
from streamtar_service.store.records import PutShard, Reconfigure
from tests.storage.figures import requests
from tests.storage.frozen import journal_records, stored
from tests.storage.test_schema import FORMS, KINDS

# State that is rebuilt on loading. Anything else that a working class holds needs a field in the schema.
REBUILT = {
    "Stream": {"_observed", "_waiting", "_open", "_open_events", "field_names"},  # from the tail and the summary
    "Summary": {"settings"},  # stored once, in the stream
    "Monitor": {"_detectors"},  # from the eras
    "Column": {"_numbers", "_codes", "_instants", "_rows", "_count", "_is_compact", "_is_packed"},  # from its cells
}
ONLY_STORED = {"Stream": {"tag", "settings"}, "Column": {"rows", "numbers", "codes", "instants"}}


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    """Streams that have learned since they were loaded, and every kind of journal record."""
    learners = [TreatmentLearner.from_bytes(stored(name)) for name in ("history", "unsampled")]
    for learner in learners:
        learner.learn_many(requests(70_000, 70_200, ("region", "eu")))
        learner.treatments(window=100)
    records = journal_records(tmp_path_factory.mktemp("killed"))
    node = TreatmentLearner({"y": "min"}, max_rare_fields=1)
    node.learn_many([{"y": n, f"key{n % 200}": 1} for n in range(1100)])
    learners += [node, node.clone().put_shard("node", node)]
    newer = [Reconfigure(("card",), {"zip": "category"}), PutShard("node", node.to_bytes(history=False))]
    released = [codec.decode(data, KINDS[tag], FORMS) for tag, data in records]
    return [*(learner._stream for learner in learners), *released, *newer]


def _state(working):
    """The names of all that an object holds, whether declared or set later, but for caches."""
    declared = [field.name for field in dataclasses.fields(working)] if dataclasses.is_dataclass(working) else []
    slots = [name for kind in type(working).__mro__ for name in getattr(kind, "__slots__", ()) if name[:2] != "__"]
    names = {*declared, *slots, *getattr(working, "__dict__", ())}
    return {name for name in names if not isinstance(getattr(type(working), name, None), cached_property)}


def _pairs(working, record):
    """Each working object beside the part of the schema that stores it."""
    if isinstance(record, Struct) and not isinstance(record, ArrayV2 | LabelsV2):
        yield working, record
        for name in record.__struct_fields__:
            if hasattr(working, name):
                yield from _pairs(getattr(working, name), getattr(record, name))
    elif isinstance(record, dict):
        for name, value in record.items():
            yield from _pairs(working[name], value)
    elif isinstance(record, tuple):
        for pair in zip(working, record, strict=True):
            yield from _pairs(*pair)


def _unstored(value):
    """The names, as `Class.name`, that are in the working objects or in the schema, but not in both."""
    found = set()
    for working, record in _pairs(value, FORMS[type(value)].store(value)):
        kind = type(working).__name__
        in_schema = set(record.__struct_fields__) - ONLY_STORED.get(kind, {"tag"})
        found |= {f"{kind}.{name}" for name in (_state(working) - REBUILT.get(kind, set())) ^ in_schema}
    return found


def test_every_attribute_of_a_working_class_has_a_field_in_the_schema(objects):
    assert {type(value) for value in objects} == FORMS.keys()
    for value in objects:
        assert not _unstored(value), "docs/format.md says how to add a field"


def test_new_state_would_be_noticed():
    stream = TreatmentLearner.from_bytes(stored("saved"))._stream
    stream.monitor.alarms = 0
    assert _unstored(stream) == {"Monitor.alarms"}


def test_a_learner_keeps_all_that_lasts_in_its_stream():
    learner = TreatmentLearner({"y": "min"})
    drained_or_rebuilt = {"settings", "_records", "_records_since", "_view"}
    assert _state(learner) == {"_stream", *drained_or_rebuilt, *type(learner.settings).model_fields}


def test_loading_reads_every_field(objects, monkeypatch):
    """A field that is stored but never read would come back as its working class's default."""
    for value in objects:
        form, read = FORMS[type(value)], set()
        record = form.store(value)
        parts = {type(part) for _, part in _pairs(value, record)}

        def noting(part, name, read=read):
            read.add((type(part), name))
            return object.__getattribute__(part, name)

        with monkeypatch.context() as patch:
            for part in parts:
                patch.setattr(part, "__getattribute__", noting)
            form.load(record)
        assert {(part, name) for part in parts for name in part.__struct_fields__ if name != "tag"} <= read


def _assert_equal(found, expected, path):
    if isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(found, expected, path, strict=True)
    elif isinstance(expected, Column):
        cells = [(c.size, c.dense_numbers(), c.dense_codes(), c.labels, c.dense_instants()) for c in (found, expected)]
        _assert_equal(*cells, path)
    elif dataclasses.is_dataclass(expected):
        assert type(found) is type(expected), path
        for name in _state(expected) - {"_detectors"}:
            _assert_equal(getattr(found, name), getattr(expected, name), f"{path}.{name}")
    elif isinstance(expected, Mapping):
        assert list(found) == list(expected), path
        _assert_equal(list(found.values()), list(expected.values()), path)
    elif isinstance(expected, list | tuple):
        assert (type(found), len(found)) == (type(expected), len(expected)), path
        for at, pair in enumerate(zip(found, expected, strict=True)):
            _assert_equal(*pair, f"{path}[{at}]")
    else:
        assert found.equals(expected) if isinstance(expected, pa.Array) else found == expected, path


def test_every_value_comes_back_as_it_was(objects):
    for value in objects:
        _assert_equal(codec.decode(codec.encode(value, FORMS), type(value), FORMS), value, type(value).__name__)


@pytest.mark.parametrize("best", [True, 1, 1.5, "1", "true"])
def test_a_goals_value_keeps_its_type(best):
    settings = TreatmentLearner({"y": {"best": best}}).settings
    loaded = codec.decode(codec.encode(settings), type(settings))
    assert (type(loaded.goals["y"].best), loaded) == (type(best), settings)
