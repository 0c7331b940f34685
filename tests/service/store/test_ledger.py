from dataclasses import replace

import pytest

from streamtar import TreatmentLearner
from streamtar.incidents import Detector
from streamtar_service.store.ledger import Ledger, read_ledger, write_ledger
from tests.incidents.traffic import GOALS, failing, requests, slowed
from tests.storage.frozen import killed_data_dir


@pytest.fixture(scope="module")
def ledger():
    learner, detector = TreatmentLearner(GOALS, time_field="at"), Detector()
    odd = {"shard": {"s3": 'it\'s "3" and more'}}
    for logs in (
        requests(3000),
        failing(requests(1500, 3000), "shard == 's3'"),
        requests(1500, 4500),
        slowed(requests(1500, 6000), "ms > 0"),
    ):
        learner.learn_many(logs.replace(odd))
        detector = detector.after(learner.view())
    assert [incident.state for incident in detector.incidents()] == ["open", "resolved"]
    return Ledger(detector, 4, {"a": "open"}, {"webhook": ["a"]}, {"w": "holds"})


def test_all_of_a_ledger_is_read_back(tmp_path, ledger):
    for one in (ledger, Ledger()):
        write_ledger(tmp_path, one)
        assert read_ledger(tmp_path) == one


def test_a_stream_of_format_1_has_an_empty_ledger_and_takes_one(tmp_path, ledger):
    directory = killed_data_dir(tmp_path) / "streams" / "kept"
    assert read_ledger(directory) == Ledger()
    write_ledger(directory, ledger)
    assert read_ledger(directory) == ledger


def test_a_damaged_ledger_is_set_aside(tmp_path, ledger, caplog):
    write_ledger(tmp_path, replace(ledger, position=5))
    (tmp_path / "incidents").write_bytes(cut := (tmp_path / "incidents").read_bytes()[:-9])
    assert read_ledger(tmp_path) == Ledger()
    assert (tmp_path / "incidents.damaged").read_bytes() == cut
    assert "start afresh" in caplog.text
