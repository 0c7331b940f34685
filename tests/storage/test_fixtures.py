"""What the release stored opens whole."""

import pytest

from streamtar import TreatmentLearner
from tests.service.running import Running
from tests.service.samples import events, get, post
from tests.storage.figures import of_learner, of_service, requests
from tests.storage.frozen import EXPECTED, assert_same, killed_data_dir, small_data_dir, stored


@pytest.mark.parametrize("name", ["history", "export", "unsampled", "saved"])
def test_stored_bytes_give_the_figures_that_they_gave(name):
    learner = TreatmentLearner.from_bytes(stored(name))
    assert_same(of_learner(learner), EXPECTED[name])
    assert_same(of_learner(TreatmentLearner.from_bytes(learner.to_bytes())), EXPECTED[name])


def test_a_stored_drift_monitor_goes_on_where_it_stopped():
    learner = TreatmentLearner.from_bytes(stored("saved"))
    learner.learn_many(requests(4000, 5200, ("build", "v7")))
    assert len(learner.drifts()) == 1
    assert_same(of_learner(learner), EXPECTED["saved, continued"])


def test_a_killed_service_resumes_with_its_figures_and_its_keys(tmp_path):
    retries = {
        "first": requests(0, 3000, ("region", "eu")),
        "second": requests(5000, 5600, ("build", "v7")) + [{"region": "eu"}] * 3,
    }
    with Running(killed_data_dir(tmp_path)) as service:
        for _ in range(2):
            replies = {
                key: service.http.post("/v1/streams/kept/events", json=events, headers={"Idempotency-Key": key})
                for key, events in retries.items()
            }
            for name in ("merged-early", "merged-late"):
                replies[name] = service.http.post("/v1/streams/kept/summary", content=stored(name))
            for name, reply in replies.items():
                assert reply.raise_for_status().json()["total_events"] == EXPECTED["replies"][name]["total_events"]
            assert_same({name: of_service(service.http, name) for name in EXPECTED["data"]}, EXPECTED["data"])
            service.kill()
            service.start()


def test_the_small_store_opens(tmp_path):
    saved, merged, journalled = events(300), events(100, 1, 300), events(100, 2, 400)
    with Running(small_data_dir(tmp_path)) as service:
        http, path = service.http, "/v1/streams/kept"
        counts = {found["text"]: found["count"] for found in get(http, f"{path}/ranges", attributes="region")}
        assert counts["region = eu"] == sum(row["region"] == "eu" for row in saved + merged + journalled)
        assert get(http, f"{path}/treatments", toward="worst")["treatments"][0]["text"] == "region = eu"
        assert [watch["text"] for watch in get(http, f"{path}/watches")] == ["region = eu"]
        assert post(http, path, saved, key="saved")["total_events"] == 300
