"""Real databases to run filters in."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import duckdb
import psycopg
import pytest

from tests.programs import program


@pytest.fixture(scope="session")
def postgres():
    """A server of the test's own, which listens only on a unix socket."""
    initdb = program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))
    user = "postgres" if os.geteuid() == 0 else None  # the server does not run as root

    def run(program, *arguments):
        command = [Path(initdb).with_name(program), "-D", f"{home}/data", *arguments]
        subprocess.run(command, user=user, cwd=home, check=True, stdout=subprocess.DEVNULL, timeout=120)

    with tempfile.TemporaryDirectory() as home:
        if user:
            shutil.chown(home, user)
        run("initdb", "--no-sync", "--username=test", "--auth=trust", "--encoding=UTF8", "--no-locale")
        run("pg_ctl", "start", "--wait", "-l", f"{home}/log", "-o", f"-k {home} -c listen_addresses='' -c fsync=off")
        try:
            with psycopg.connect(host=home, user="test", dbname="postgres", autocommit=True) as connection:
                yield connection
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture(scope="session")
def duck():
    with duckdb.connect() as connection:
        yield connection


@pytest.fixture(params=["duck", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)
