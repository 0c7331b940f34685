import time

import numpy as np
import pandas as pd
import pytest

from streamtar import TreatmentLearner
from streamtar.incidents import Detector
from tests.incidents.traffic import GOALS, START, failing, requests, slowed


class Story:
    """A stream and its detector, which sees a view after every `batch` events."""

    def __init__(self, goals=GOALS, per_second=2.0, batch=1000, time_field="at", dress=lambda logs: logs, **settings):
        self.learner, self.detector = TreatmentLearner(goals, time_field=time_field, **settings), Detector()
        self.per_second, self.batch, self.dress, self.count = per_second, batch, dress, 0

    def then(self, count, spoil=lambda logs: logs):
        logs = self.dress(spoil(requests(count, self.count, self.per_second)))
        self.count += count
        for low in range(0, len(logs), self.batch):
            self.learner.learn_many(logs[low : low + self.batch])
            self.detector = self.detector.after(self.learner.view())
        return self

    @property
    def told(self):
        return [(one.state, *(cause.text for cause in one.causes)) for one in self.detector.incidents()]

    def event_at(self, iso):
        return (pd.Timestamp(iso).timestamp() - START) * self.per_second


def bad_shard(logs):
    return failing(logs, "shard == 's3'")


def test_one_incident_lasts_as_long_as_its_problem_and_a_recurrence_is_another():
    story = Story({"errors": GOALS["errors"]}, batch=2000).then(6000)
    assert story.told == []
    [first] = story.then(2000, bad_shard).detector.incidents()
    assert (first.state, first.end) == ("open", None)
    assert story.event_at(first.start) == pytest.approx(6000, abs=150)
    assert first.text.startswith("errors rose from 0.")
    assert first.text.endswith("% where shard = s3.")
    [still] = story.then(26_000, bad_shard).detector.incidents()  # longer than a window and its baseline together
    assert (still.id, still.state) == (first.id, "open")
    assert still.causes[0].before.mean < 0.02
    [over] = story.then(2000).detector.incidents()
    assert (over.id, over.state) == (first.id, "resolved")
    assert story.event_at(over.end) == pytest.approx(34_000, abs=150)
    assert story.then(2000).then(2000, bad_shard).told == [("open", "shard = s3"), ("resolved", "shard = s3")]
    assert story.detector.incidents()[0].causes[0].before.mean < 0.02


def test_a_slow_login_shows_beside_a_slow_export():
    story = Story({"ms": "min"}, batch=2000).then(6000)
    story.then(2000, lambda logs: slowed(logs, "route == '/login' and region == 'eu'"))
    assert story.told == [("open", "region = eu and route = /login")]


@pytest.mark.parametrize(("per_second", "batch"), [(0.02, 100), (5000, 2000)])
def test_slow_and_fast_streams(per_second, batch):
    story = Story({"errors": GOALS["errors"]}, per_second, batch).then(2000).then(1000, bad_shard)
    assert story.told == [("open", "shard = s3")]


@pytest.mark.parametrize("time_field", ["at", None])
def test_a_problem_inside_one_large_batch_is_found(time_field):
    logs = pd.concat([requests(9000), bad_shard(requests(2000, 9000)), requests(9000, 11_000)])
    learner = TreatmentLearner({"errors": GOALS["errors"]}, time_field=time_field)
    learner.learn_many(logs.sample(frac=1, random_state=0) if time_field else logs)
    detector = Detector().after(learner.view())
    [incident] = detector.incidents()
    assert [cause.text for cause in incident.causes] == ["shard = s3"]
    assert incident.causes[0].after.mean == pytest.approx(0.3, abs=0.06)
    assert incident.state == ("resolved" if time_field else "open")  # no quiet minutes pass within one arrival
    assert detector.after(learner.view()) is detector
    stepwise = Detector()
    while stepwise is not (further := stepwise.after(learner.view(), max_checks=1)):
        stepwise = further
    assert stepwise == detector


def test_one_release_that_fails_and_is_slow_is_one_incident_until_it_is_rolled_back():
    def released(logs):
        logs = logs.assign(release=np.where(np.arange(len(logs)) % 4, "old", "new"))
        return slowed(failing(logs, "release == 'new'"), "release == 'new'")

    story = Story(batch=2000).then(4000).then(2000, released)
    assert story.told == [("open", "release = new", "release = new")]
    assert story.detector.incidents()[0].text.count("which is new") == 2
    assert [state for state, *_ in story.then(2000).told] == ["resolved"]


def test_a_second_problem_is_a_second_incident_with_its_own_end():
    def both(logs):
        return failing(bad_shard(logs), "route == '/login'", 0.5)

    story = Story({"errors": GOALS["errors"]}, batch=2000).then(6000).then(4000, bad_shard).then(2000, both)
    assert story.told == [("open", "route = /login"), ("open", "shard = s3")]
    assert story.then(4000, bad_shard).told == [("resolved", "route = /login"), ("open", "shard = s3")]


def test_a_problem_that_spreads_is_worded_again():
    story = Story({"errors": GOALS["errors"]}, batch=2000).then(6000)
    story.then(2000, lambda logs: failing(logs, "shard == 's3' and region == 'eu'", 0.6))
    [narrow] = story.detector.incidents()
    assert narrow.causes[0].text == "region = eu and shard = s3"
    assert story.then(8000, lambda logs: failing(logs, "shard == 's3'", 0.6)).told == [("open", "shard = s3")]
    assert story.detector.incidents()[0].id == narrow.id


def test_an_outage_of_everything():
    story = Story({"errors": GOALS["errors"]}, batch=2000).then(4000)
    assert story.then(6000, lambda logs: logs.assign(status=503)).told == [("open", "all events")]
    assert story.then(2000).told == [("resolved", "all events")]


def test_more_of_what_was_always_slow_and_an_improvement_are_no_incidents():
    def exports(logs):
        return pd.concat([logs, *[logs[logs.route == "/export"].assign(ms=lambda some: some.ms[::-1].values)] * 2])

    story = Story({"ms": "min"}, batch=4000).then(8000).then(3000, exports)
    assert story.then(3000, lambda logs: slowed(logs, "route == '/item'", 0.3)).told == []


def test_a_goal_to_maximize_and_rows_of_totals():
    def totals(logs):
        logs = logs.assign(at=logs["at"].dt.floor("5min"), ok=logs.status < 500, calls=1)
        return logs.groupby(["at", "shard", "region"], as_index=False)[["ok", "calls"]].sum()

    story = Story({"ok": "max"}, dress=totals, per="calls").then(12_000).then(3000, bad_shard)
    assert story.told == [("open", "shard = s3")]
    assert " fell from " in story.detector.incidents()[0].text


@pytest.mark.parametrize("clean_past", [False, True])
def test_a_field_that_restates_the_outcome_is_no_cause(clean_past):
    def as_spans(logs):
        error = (logs.status >= 500) & (logs["at"] >= pd.Timestamp(START + 2000 * clean_past, unit="s", tz="UTC"))
        restating = {"error.type": np.where(error, "Timeout", None), "http.response.status_code": 200 + 300 * error}
        unnamed = {} if clean_past else {"page": np.where(error, "sorry", "usual")}
        return logs.drop(columns="status").assign(error=error, **restating, **unnamed)

    story = Story({"ms": "min", "error": "min"}, batch=2000, dress=as_spans).then(4000).then(2000, bad_shard)
    assert story.told == [("open", "shard = s3")]


def test_a_release_that_always_fails_is_a_cause_and_no_restatement():
    def released(logs):
        return failing(logs.assign(release=np.where(np.arange(len(logs)) % 5, "old", "new")), "release == 'new'", 1)

    story = Story({"errors": GOALS["errors"]}, batch=2000).then(4000, lambda logs: logs.assign(status=200))
    assert story.then(2000, released).told == [("open", "release = new")]


def test_a_measurement_in_other_units_is_no_cause():
    story = Story({"ms": "min"}, batch=2000, dress=lambda logs: logs.assign(seconds=logs.ms / 1000)).then(4000)
    assert story.then(2000, lambda logs: slowed(logs, "shard == 's3'")).told == [("open", "shard = s3")]


def test_what_lasts_a_week_becomes_usual():
    story = Story({"errors": GOALS["errors"]}, per_second=0.01, batch=2000).then(4000).then(14_000, bad_shard)
    [incident] = story.detector.incidents()
    assert incident.state == "resolved"
    assert incident.text.endswith("taken as usual.")


def test_a_sender_whose_clock_is_ahead_does_not_stop_the_checks():
    start, learner, detector = time.time() - 4000, TreatmentLearner(GOALS, time_field="at"), Detector()
    ahead = requests(100, start=start + 10_000)
    for logs in (requests(4000, start=start), ahead, bad_shard(requests(2000, 4000, start=start))):
        learner.learn_many(logs)
        detector = detector.after(learner.view())
    learner.learn_many(requests(10, 6000, start=start))
    assert [one.causes[0].text for one in detector.after(learner.view()).incidents()] == ["shard = s3"]


def test_streams_that_cannot_be_checked_have_no_incidents():
    assert Story(sample_size=0).then(2000).then(2000, bad_shard).told == []
    assert Story(time_field="absent").then(2000).then(2000, bad_shard).told == []
    assert Detector().after(TreatmentLearner(GOALS).view()) == Detector()


def test_a_longer_tail_is_followed_by_its_far_events_and_not_by_a_lucky_run():
    def spoil(logs):
        ms, items = logs.ms.copy(), logs.index[logs.route == "/item"]
        ms[items[100:121]] = 55  # a little slow, as a fifth of them always are
        ms[items[::60]] += 2000
        return logs.assign(ms=ms)

    story = Story({"ms": "min"}, batch=2000).then(6000).then(2000, spoil)
    [problem] = story.detector.problems
    assert (story.told, problem.symptoms[0].threshold > 100) == ([("open", "route = /item")], True)
