"""A real `distributed` cluster on loopback, with its workers in processes of their own."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import dask
import pytest
from distributed import Client, LocalCluster

from streamtar import Settings, TreatmentLearner
from streamtar_service import cluster
from tests.service.cli.support import requests, started

SETTINGS = Settings.of(goals={"ms": "min"}, time_field="ts", sample_size=2000)
ON_LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
PARTS = 20  # more than one merge takes, so the tree has two levels


@pytest.fixture(scope="module")
def dask_client(tmp_path_factory):
    with (
        dask.config.set({"temporary-directory": str(tmp_path_factory.mktemp("dask"))}),
        LocalCluster(n_workers=2, threads_per_worker=1, **ON_LOOPBACK) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def events():
    events = requests(PARTS * 500).sort_values("size")
    events.loc[::100, "ms"] = None
    for part in range(PARTS):
        events[part * 500 : (part + 1) * 500].to_parquet(f"part-{part:02}.parquet", index=False)
    return events


def test_tables_equal_one_processes_though_the_workers_are_killed_midway(dask_client, events):
    workers = list(dask_client.run(os.getpid).values())

    def kill_all(_):  # so that a finished summary is lost, whichever of them hold it by now
        while workers:
            os.kill(workers.pop(), signal.SIGKILL)

    merged = cluster.learn(dask_client, sorted(Path().glob("part-*")), SETTINGS, on_learned=kill_all)
    dask_client.wait_for_workers(2)  # for the next test
    runs = [key for key, _, state in _transitions(dask_client) if state == "memory" and "learn_file" in key]
    assert len(runs) > len(set(runs)) == PARTS, "no file had to be learned again"

    alone = TreatmentLearner.from_settings(SETTINGS)
    alone.learn_many(events)
    assert (merged.events, merged.describe().problems) == (alone.events, alone.describe().problems)
    for ours, theirs in zip(merged.ranges(bins=64), alone.ranges(bins=64), strict=True):
        assert (ours.text, ours.count, ours.exact) == (theirs.text, theirs.count, True)
        assert (ours.up, ours.down, ours.means["ms"]) == pytest.approx(
            (theirs.up, theirs.down, theirs.means["ms"]), 1e-9
        )
    assert merged.treatments(toward="worst")[0].text == "host = b"


def _transitions(client):
    return client.run_on_scheduler(lambda dask_scheduler: [t[:3] for t in dask_scheduler.transition_log])


def test_the_command_learns_on_the_cluster_into_a_service(cli, dask_client, events, service):
    url = f"{service.url}/v1/streams/clustered"
    done = cli("learn part-*.parquet --minimize ms --json --dask", dask_client.scheduler.address, "--into", url)
    assert done.json() == service.http.get(f"{url}/treatments").json()
    assert done.json()["events"] == events.ms.count()
    assert f"Skipped {events.ms.isna().sum()} rows: goal 'ms' is missing" in done.err


def test_a_bad_partition_is_named(cli, dask_client, events):
    Path("part-07.parquet").write_bytes(Path("part-07.parquet").read_bytes()[:-99])
    flags = f"--minimize ms --dask {dask_client.scheduler.address}"
    assert "part-07.parquet, on a worker" in cli("learn part-*", flags, status=1).err
    assert "merged summaries" in cli("learn part-* --window 100", flags, status=1).err


def test_a_scheduler_that_goes_away_is_one_line(table):
    with LocalCluster(n_workers=0, **ON_LOOPBACK) as local:
        arguments = "learn", "requests.csv", "--minimize=ms", "--dask", local.scheduler_address
        with started(*arguments) as process:
            assert process.stderr.readline() == "Waiting for the cluster to get a worker\n"
            while not local.scheduler.tasks:
                assert process.poll() is None
                time.sleep(0.01)
            local.close()
            assert process.stderr.read() == "streamtar: the Dask scheduler went away, or the work was cancelled\n"


def test_an_absent_scheduler_is_named(cli, table):
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "200ms"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert f"scheduler at {address}" in cli("learn requests.csv --minimize ms --dask", address, status=1).err


def test_a_worker_that_lacks_streamtar_is_named(table):
    hide = ["import sys\nsys.modules['streamtar_service'] = None"]
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, preload=hide, **ON_LOOPBACK) as local,
        Client(local, set_as_default=False) as client,
        pytest.raises(cluster.ClusterError, match=r"the worker tcp://\S+ lacks it"),
    ):
        cluster.learn(client, ["requests.csv"], SETTINGS)


def test_a_scheduler_that_lacks_streamtar_is_named(table):
    program = "import sys; sys.modules['streamtar_service'] = None; from dask.__main__ import main; main()"
    flags = "--host=127.0.0.1", "--port=0", "--dashboard-address=127.0.0.1:0", "--scheduler-file=scheduler.json"
    with subprocess.Popen([sys.executable, "-c", program, "scheduler", *flags], stderr=subprocess.DEVNULL) as scheduler:
        try:
            with (
                Client(scheduler_file="scheduler.json", set_as_default=False) as client,
                pytest.raises(cluster.ClusterError, match="the scheduler lacks it"),
            ):
                cluster.learn(client, ["requests.csv"], SETTINGS)
        finally:
            scheduler.kill()
