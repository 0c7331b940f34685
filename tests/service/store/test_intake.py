"""Posts that wait together, committed in one call so that no race decides who meets whom."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from streamtar.core.settings import Settings
from streamtar.errors import NoUsableRowError
from streamtar.reading import read_small_bodies
from streamtar_service.config import Config
from streamtar_service.contract import Advance
from streamtar_service.errors import KeyReusedError, OffsetConflictError, StoreError
from streamtar_service.store.intake import Intake
from streamtar_service.store.journal import Journal
from streamtar_service.store.posts import Post, SmallBody
from streamtar_service.store.retries import Key
from streamtar_service.store.writer import Writer

ONE, TIMED, BAD = b'{"y": 1}', b'{"y": 1, "ts": 1700000000} {"y": 2, "ts": 1700000001}', b'{"y": "x"}'


def post(body, key="", reader=read_small_bodies, **more):
    return Post(SmallBody(body, reader), Key(key, body), **more)


def brief(outcomes):
    return [type(one) if isinstance(one, Exception) else (one.total_events, one.duplicate) for one in outcomes]


@pytest.fixture
def writer(tmp_path):
    Journal.create(tmp_path, Settings.of(goals={"y": "min"}, time_field="ts"))
    with ThreadPoolExecutor(1) as pool, closing((writer := Writer(tmp_path, pool)).journal):
        yield writer


def test_twins_count_once_only_if_the_first_left_a_receipt(writer):
    posts = [post(TIMED), post(TIMED), *(post(ONE) for _ in range(3)), post(ONE, "k"), post(ONE, "k"), post(TIMED, "k")]
    expected = [(2, False), (2, True), (3, False), (5, False), (6, False), (4, False), (4, False), KeyReusedError]
    assert brief(Intake(writer, Config()).commit(posts)) == expected
    assert writer.position == 2  # the later twins did not each need a commit


def test_a_refused_post_uses_no_key_moves_no_offset_and_shows_its_loss_unless_it_has_offsets(writer):
    intake, first = Intake(writer, Config()), {"t/0": Advance(None, 1)}
    posts = [post(BAD, "k"), post(BAD, offsets=first, skipped={"empty": 5}), post(ONE, "k")]
    posts += [post(ONE, offsets=first, skipped={"empty": 2}), post(ONE, offsets=first)]
    expected = [NoUsableRowError, NoUsableRowError, (1, False), (2, False), OffsetConflictError]
    assert brief(intake.commit(posts)) == expected
    assert (intake.skipped, writer.journal.offsets) == (1 + 2, {"t/0": 1})


def test_a_fault_in_one_post_spares_its_neighbours(writer):
    def broken(*_, **__):
        raise ZeroDivisionError

    outcomes = Intake(writer, Config()).commit([post(ONE), post(BAD, reader=broken), post(TIMED)])
    assert brief(outcomes) == [(1, False), ZeroDivisionError, (3, False)]


def test_a_disk_that_fills_does_not_disown_what_is_on_it(writer, monkeypatch):
    def append_once(*arguments):
        monkeypatch.setattr(writer.journal, "append", full)
        Journal.append(writer.journal, *arguments)

    def full(*_):
        raise StoreError("the disk is full")

    monkeypatch.setattr(writer.journal, "append", append_once)
    assert brief(Intake(writer, Config()).commit([post(ONE), post(ONE)])) == [(1, False), StoreError]
