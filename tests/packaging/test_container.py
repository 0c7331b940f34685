"""The image's steps, run without a container engine: its paths move under a temporary root."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
import yaml

from streamtar_service.client import Client
from streamtar_service.config import Config
from streamtar_service.demo_data import FLIGHTS
from tests.packaging.support import ROOT, run, with_dependencies
from tests.service.cli.support import environment, read_until, started, stop
from tests.service.otlp.support import PROTOBUF, span, traces
from tests.service.running import PATIENCE

DOCKERFILE = (ROOT / "docker/Dockerfile").read_text()
# Without its capabilities, root too is bound by the modes of files.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []


def steps(keyword, root=""):
    moved = re.sub(r"(?<=[ \"=])(?=/(src|opt|data)\b)", str(root), DOCKERFILE)
    return re.findall(rf"^{keyword} (.*)", moved, re.MULTILINE)


@pytest.fixture(scope="module")
def image(repository, tmp_path_factory):
    root = tmp_path_factory.mktemp("image")
    for name in re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        (root / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if name.endswith("/") else shutil.copy)(repository / name, root / "src" / name)
    with_dependencies(root / "opt/streamtar")
    programs = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    run("sh", "-c", steps("RUN", root)[0], env=environment(PATH=programs, PYTHONPATH=""))  # or the checkout is compiled
    shutil.rmtree(root / "src")
    (root / "data").mkdir()
    run("chmod", "-R", "a-w", root / "opt")
    variables = dict(step.split("=") for step in steps("ENV", root))
    variables |= {"PATH": os.environ["PATH"], "HOME": str(root / "opt"), "STREAMTAR_PORT": "0"}
    yield SimpleNamespace(
        root=root,
        variables=variables,
        entry=[*UNPRIVILEGED, *json.loads(steps("ENTRYPOINT", root)[0]), *json.loads(steps("CMD")[0])],
        health=json.loads(steps("HEALTHCHECK", root)[0].partition("CMD")[2]),
    )
    run("chmod", "-R", "u+w", root / "opt")


def test_it_refuses_to_serve_without_a_token(image):
    with started(command=image.entry, env=image.variables, cwd=image.root / "opt") as process:
        assert "STREAMTAR_WRITE_TOKEN" in process.communicate()[1]
    assert process.returncode == 1


def test_it_serves_from_a_read_only_install_without_compiling_and_keeps_its_data(image):
    variables = image.variables | {"STREAMTAR_WRITE_TOKEN": "secret", "STREAMTAR_HOST": "127.0.0.1"}
    for total in (50_000, 100_000):
        with started(command=image.entry, env=variables, cwd=image.root / "opt") as process:
            url = read_until(process, "Serving at").split()[2]
            run(*image.health, env=variables | {"STREAMTAR_PORT": url.rpartition(":")[2]})
            with Client(url, "secret") as client:
                flights = client.create("flights", {"arr_delay": "min"})
                flights.send_file(FLIGHTS)
                assert flights.treatments().events == total
            headers = {"Authorization": "Bearer secret", "Content-Type": PROTOBUF}
            spans = traces(({"host": "a"}, [span({"size": 1})])).SerializeToString()
            sent = httpx.post(f"{url}/v1/traces", content=spans, headers=headers, trust_env=False, timeout=PATIENCE)
            assert sent.status_code == 200
            assert stop(process, signal.SIGTERM) == (0, "")
    built, used = (
        {path.relative_to(cache): hash(path.read_bytes()) for path in cache.rglob("*.nb[ic]")}
        for cache in (image.root / "opt/streamtar/kernels", Path(variables["NUMBA_CACHE_DIR"]))
    )
    assert built == used != {}


def test_the_health_check_fails_when_nothing_answers(image):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = subprocess.run(image.health, env={"STREAMTAR_PORT": str(deaf.getsockname()[1])}, capture_output=True)
    assert done.returncode == 1


def test_the_compose_file_fits_the_image():
    service = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]["streamtar"]
    assert (ROOT / "docker" / service["build"]["context"] / service["build"]["dockerfile"]).read_text() == DOCKERFILE
    passed_on = {name.removeprefix("STREAMTAR_").lower() for name in service["environment"]}
    assert passed_on == set(Config.model_fields) - {"host", "port", "data_dir"}  # the image fixes those
    assert service["environment"]["STREAMTAR_WRITE_TOKEN"].startswith("${STREAMTAR_WRITE_TOKEN:?")
    assert [volume.partition(":")[2] for volume in service["volumes"]] == steps("VOLUME")
    assert (
        [port.rpartition(":")[2] for port in service["ports"]]
        == steps("EXPOSE")
        == [str(Config.model_fields["port"].default)]
    )
    assert not steps("USER")[0].startswith(("0", "root"))
