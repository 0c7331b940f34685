from uuid import uuid4

import pytest

from tests.service.running import Running


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One service with default settings. Each test keeps to streams of its own."""
    with Running(tmp_path_factory.mktemp("service") / "data") as running:
        yield running
        assert running.log == ""


@pytest.fixture
def http(service):
    return service.http


@pytest.fixture
def name():
    return uuid4().hex
