import subprocess
import sys
from pathlib import Path

import pytest

from streamtar import Query, Settings
from streamtar.core.queries import ContrastQuery, RangesQuery
from streamtar_service.cli.parser import COMMANDS, REPEATABLE, SETTINGS, parse
from streamtar_service.config import Config
from tests.service.cli.support import COMMAND

HEAVY = {"numpy", "numba", "polars", "pyarrow", "pandas", "river", "fastapi", "uvicorn", "httpx", "distributed"}


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_loads_nothing_heavy(command):
    timed = [sys.executable, "-X", "importtime", *COMMAND[1:], *command.split(), "--help"]
    done = subprocess.run(timed, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert done.stdout.startswith(f"usage: streamtar {command}")
    assert "argparse" in loaded
    assert not loaded & HEAVY


@pytest.mark.parametrize(
    ("command", "model"),
    [("learn", Query), ("top", Query), ("ranges", RangesQuery), ("contrast", ContrastQuery), ("serve", Config)],
)
def test_every_parameter_has_a_flag_of_its_name(command, model):
    for name, field in model.model_fields.items():
        for spelling in {field.alias or name, (field.alias or name).replace("_", "-")}:
            assert getattr(parse([command, f"--{spelling}", "7"]), name) in ("7", ["7"])
        assert not hasattr(parse([command]), name)


def test_every_setting_has_a_flag():
    assert {*SETTINGS, "goals", "ignore", "types"} == set(Settings.model_fields)
    assert {"ignore", "types"} <= set(REPEATABLE)


def test_the_manual_names_every_command_and_setting():
    manual = (Path(__file__).parents[3] / "docs/cli.md").read_text()
    names = [f"streamtar {name}" for name in COMMANDS] + [
        f"--{name}".replace("_", "-") for name in SETTINGS | REPEATABLE
    ]
    assert [name for name in names if name not in manual] == []


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("lern", 2, "did you mean 'learn'"),
        ("learn requests.csv --minimise ms", 2, "did you mean '--minimize'"),
        ("learn requests.csv", 2, "name a goal"),
        ("learn requests.csv --minimize", 2, "expected one argument"),
        ("learn requests.csv --minimize msec", 1, "requests.csv: no row has the goal 'msec'; did you mean 'ms'"),
        ("learn requests.csv --minimize ms --maximize ms", 2, "two goals"),
        ("learn requests.csv --best host", 2, "FIELD=VALUE"),
        ("learn requests.csv --order host=a", 1, "goals.host.classes"),
        ("learn requests.csv --minimize ms --bounds ms=9,1", 1, "low below high"),
        ("learn requests.csv --minimize ms --bounds size=1,9", 2, "needs --minimize"),
        ("learn requests.csv --minimize ms --types host=text", 1, "'number' or 'category'"),
        ("learn absent.csv --minimize ms --top 0", 1, "top: "),
        ("learn requests.csv --minimize ms --method best", 1, "'gain'"),
        ("learn requests.csv --minimize ms --exclude hots", 1, "did you mean 'host'"),
        ("learn requests.csv --minimize ms --window soon", 1, "15m"),
        ("learn requests.csv --minimize ms --window 1h", 1, "needs --time-field"),
        ("ranges requests.csv --minimize ms --from 2024-03-01", 1, "needs --time-field"),
        ("learn absent.csv --minimize ms", 1, "no file is named absent.csv"),
        ("learn *.json --minimize ms", 1, "no file matches"),
        ("learn . --minimize ms", 1, "is a directory"),
        ("learn absent.names", 1, "absent.names"),
        ("learn requests.csv --minimize ms --save requests.csv", 2, "would overwrite"),
        ("learn requests.csv --minimize ms --save absent/saved", 2, "cannot write"),
        ("send requests.csv --minimize ms", 2, "--to"),
        ("send requests.csv --minimize ms --to nowhere", 1, "must look like"),
        ("serve --port many", 1, "port: "),
        ("demo --port 70000", 2, "--port"),
    ],
)
def test_a_mistake_is_one_line_that_names_its_cause(cli, table, arguments, status, cause):
    assert cause in cli(arguments, status=status).err
