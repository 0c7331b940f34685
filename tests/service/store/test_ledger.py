import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from streamtar_service.store.ledger import Ledger, read_ledger, write_ledger
from tests.storage.fixtures.v2 import make_incidents
from tests.storage.fixtures.v2.make_incidents import figures
from tests.storage.frozen import assert_same, killed_data_dir

V2 = Path(make_incidents.__file__).parent


@pytest.fixture(scope="module")
def ledger():
    return make_incidents.ledger()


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


def test_a_frozen_ledger_of_format_2_gives_the_figures_that_it_gave(tmp_path):
    shutil.copy(V2 / "incidents", tmp_path)
    expected = json.loads((V2 / "incidents.json").read_text())
    assert_same(figures(read_ledger(tmp_path)), expected)
    write_ledger(tmp_path, read_ledger(tmp_path))
    assert_same(figures(read_ledger(tmp_path)), expected)
