import re
import sys
import zipfile

import httpx
import pytest

from tests.packaging.support import ROOT, lend_kernels, run, with_dependencies
from tests.service.cli.support import read_until, started, stop

SERVICE = ROOT / "service"
DASHBOARD = SERVICE / "streamtar_service/dashboard"


def files_in(directory):
    return [path for path in directory.rglob("*") if path.is_file() and "__pycache__" not in path.parts]


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    dist = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", dist, repository)
    return next(dist.glob("*.whl"))


def test_the_wheel_holds_both_packages_whole_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    library = {path.relative_to(ROOT).as_posix() for path in files_in(ROOT / "streamtar")}
    assert names == library | {path.relative_to(SERVICE).as_posix() for path in files_in(SERVICE)}
    outer = ("py.typed", "dashboard/index.html", "demo_data/flights.csv.gz", "demo_data/CREDIT.md")
    assert {"streamtar/py.typed", *(f"streamtar_service/{name}" for name in outer)} <= names


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_and_the_page_work_outside_the_checkout(request, repository, tmp_path, origin):
    source = request.getfixturevalue("wheel") if origin == "wheel" else f"git+{repository.as_uri()}"
    packages, programs = with_dependencies(tmp_path / "env"), tmp_path / "env/bin"
    run(sys.executable, "-m", "pip", "--python", programs / "python", "install", "--no-compile", source)
    lend_kernels(packages)
    place = {"cwd": tmp_path, "env": {"TMPDIR": str(tmp_path)}}
    probe = "import streamtar, importlib.util; print(streamtar.__file__, importlib.util.find_spec('pandas'))"
    assert run(programs / "python", "-c", probe, **place).split() == [str(packages / "streamtar/__init__.py"), "None"]

    with started("demo", "--port=0", command=[programs / "streamtar"], **place) as demo:
        out = read_until(demo, "Still serving")
        assert "associated with higher arr_delay, in 50,000 events" in out
        with httpx.Client(base_url=re.search(r"Dashboard: +(\S+)", out)[1], trust_env=False) as http:
            assert http.get("/").content == (DASHBOARD / "index.html").read_bytes()
            for path in files_in(DASHBOARD):
                assert http.get(f"/static/{path.relative_to(DASHBOARD).as_posix()}").content == path.read_bytes()
        assert stop(demo) == (0, "")

    flights = packages / "streamtar_service/demo_data/flights.csv.gz"
    with started(
        flights, "--minimize=arr_delay", "--dask=none", command=[programs / "streamtar", "learn"], **place
    ) as learn:
        assert learn.communicate()[1] == "streamtar: this needs Dask: pip install distributed\n"
