"""Nodes that publish to a collector, as real processes."""

import time
from contextlib import ExitStack

import pytest

from streamtar import TreatmentLearner
from streamtar_service.client import Client, ServiceError
from tests.engine.test_reconfiguring import GOALS, events, tables
from tests.engine.test_retirement import pods
from tests.engine.test_sources import as_released, learned
from tests.service.cli.support import PATIENCE, started
from tests.service.running import Running


def test_three_nodes_count_once_through_kills_of_a_node_and_the_collector(tmp_path, cli):
    whole = TreatmentLearner(GOALS)
    with ExitStack() as stack:
        collector, *nodes = (stack.enter_context(Running(tmp_path / name)) for name in ("all", "a", "b", "c"))
        for service in (collector, *nodes):
            service.settings["port"] = service.http.base_url.port
        streams = [stack.enter_context(Client(node.url)).create("shop", GOALS) for node in nodes]
        everywhere = stack.enter_context(Client(collector.url)).stream("shop")
        commands = [
            f"publish {node.url} --stream shop --to {collector.url} --shard n{at}" for at, node in enumerate(nodes)
        ]
        assert cli(commands[0]).out == "Published 0 events as the shard n0; the stream shop holds 0\n"
        publisher = stack.enter_context(started(*commands[0].split(), "--every", 0.2))

        def one_round(number):
            for at, stream in enumerate(streams):
                stream.send(rows := events(500, seed=10 * number + at))
                whole.learn_many(rows)
            for command in commands[1:]:
                cli(command)
            deadline = time.monotonic() + PATIENCE
            while everywhere.shards() != dict.fromkeys(["n0", "n1", "n2"], 500 * number):
                assert publisher.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.1)
            assert (everywhere.describe().events, tables(everywhere)) == (whole.events, tables(whole))

        one_round(1)
        nodes[0].kill()
        nodes[0].start()
        with pytest.raises(ServiceError, match="the shard 'n0' already holds"):  # the node is still the same stream
            everywhere.put_shard("renamed", streams[0].export())
        one_round(2)
        collector.kill()
        collector.start()
        one_round(3)
        assert (
            "count twice" in cli(f"publish {collector.url} --stream shop --to {nodes[1].url} --shard all", status=1).err
        )
        assert (everywhere.remove_shard("n2"), everywhere.remove_shard("n2")) == (True, False)
        assert collector.http.get("/v1/streams").json()[0]["events"] == everywhere.describe().events == 3000


@pytest.mark.parametrize("export", [lambda learner: learner, as_released])
def test_a_later_or_earlier_export_is_refused(service, name, export):
    node = learned(200)
    early = TreatmentLearner.from_bytes(export(node).to_bytes())
    node.learn_many(events(200, seed=1))
    late = export(node)
    with Client(service.url) as client:
        for at, (first, second) in enumerate([(early, late), (late, early)]):
            stream = client.create(f"{name}-{at}", GOALS)
            assert stream.merge(first) == stream.merge(first)
            with pytest.raises(ServiceError, match="count twice") as refusal:
                stream.merge(second)
            assert (refusal.value.status, refusal.value.details) == (422, {"overlap": True})
            assert stream.describe().events == first.events


def test_a_bad_shard_changes_nothing(service, name):
    path, summary = f"/v1/streams/{name}", learned(5).to_bytes(history=False)
    service.http.put(path, json={"goals": GOALS}).raise_for_status()
    others = learned(5, sample_size=3).to_bytes(history=False)
    for shard, body in [("a b", summary), ("a", b""), ("a", summary[:-1]), ("a", others)]:
        assert service.http.put(f"{path}/shards/{shard}", content=body).status_code == 422
    assert service.http.get(f"{path}/shards").json() == {}


def test_keys_that_keep_changing_never_refuse_a_batch(service, name, cli):
    with Client(service.url) as client:
        stream = client.create(name, GOALS)
        assert stream.send(pods()).accepted == 12_000
        described = stream.describe()
    assert (described.events, len(described.fields), described.retired.fields > 0) == (12_000, 2002, True)
    assert "rare fields were retired" in " ".join(cli(f"describe {service.url}/v1/streams/{name}").out.split())
