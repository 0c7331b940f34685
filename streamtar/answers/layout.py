"""An answer for a person: as sheets to read, in a notebook or on the command line."""

from collections.abc import Sequence

from streamtar.answers.sheet import Sheet, figure, percent
from streamtar.answers.treatment import Baseline, Outcome, Treatment, TreatmentList
from streamtar.core.reports import Coverage

ESTIMATED = "~ estimated, rather than counted over every event"
STALE = "[stale] recent events no longer bear it out"
BAR = " ▏▎▍▌▋▊▉█"  # a character cell, filled in eighths
BAR_COLUMNS = 30  # characters that the bars of one histogram row share, so that the row fits 80 columns
LONG_TAIL = 2  # p99 lies this many times as far above the median as p95; in a normal outcome, 1.4 times
MAX_BINS_WITH_BARS = 6  # with more, each bar would be too short to read


def sheets_of(answer: TreatmentList) -> list[Sheet]:
    """The table of treatments, followed by a histogram or percentiles for each goal that a mean cannot sum up."""
    if answer.status == "empty":
        return [Sheet(f"There are no events{_context(answer)}.", notes=answer.notes)]
    listed = answer.treatments or answer.tentative
    histograms = [
        _histograms(name, goal, listed)
        for name, goal in answer.goals.items()
        if listed and goal.bins and (answer.method == "tar3" or (goal.best_class and len(goal.bins) > 2))
    ]
    tails = [_percentiles(name, goal, listed) for name, goal in answer.goals.items() if listed and _has_long_tail(goal)]
    return [_table(answer, listed), *histograms, *tails]


def stretch(window: Coverage) -> str:
    """A window's times as " from START to END", or nothing if its events carry no time."""
    return f" from {window.start} to {window.end}" if window.start else ""


def _context(answer: TreatmentList) -> str:
    window = answer.window and (stretch(answer.window) or " in the window")
    return (window or "") + (f" where {answer.given}" if answer.given else "")


def _heading(answer: TreatmentList) -> str:
    aims = " and ".join(_aim(name, goal, answer.toward) for name, goal in answer.goals.items())
    events = f"{answer.events:,} events{_context(answer)}"
    if answer.treatments:
        return f"Conditions associated with {aims}, in {events}"
    nothing = f"Nothing is clearly associated with {aims} in {events}."
    return nothing + " These are tentative: chance could explain them." * bool(answer.tentative)


def _aim(name: str, goal: Baseline, toward: str) -> str:
    if toward == "either":
        return f"better or worse {name}"
    best = toward == "best"
    if goal.condition:
        return f"{goal.condition} {'less' if best == (goal.better == 'lower') else 'more'} often"
    if goal.best_class is not None:
        return f"{name} = {goal.best_class} {'more' if best else 'less'} often"
    return f"{'lower' if best == (goal.better == 'lower') else 'higher'} {name}"


def _table(answer: TreatmentList, listed: Sequence[Treatment]) -> Sheet:
    """A line for each treatment and goal, under the baseline's. What does not apply to this answer is left out."""
    notes = list(dict.fromkeys(note for treatment in listed for note in treatment.notes))
    baseline = [[name, _mean(goal.mean, goal, listed, name), "", ""] for name, goal in answer.goals.items()]
    rows = _lines(["", "all events (baseline)", "", "", f"{answer.events:,}", ""], baseline)
    for found in listed:
        marks = " [stale]" * found.stale + "".join(f" [{notes.index(note) + 1}]" for note in found.notes)
        count = f"{'' if found.exact else '~'}{found.count:,}"
        rows += _lines(
            [
                str(found.rank),
                found.text + marks,
                f"{found.score:.4g}",
                percent(found.share),
                count,
                percent(found.explains),
            ],
            [[name, *_outcome(found.outcomes[name], goal)] for name, goal in answer.goals.items()],
        )
    columns = ["#", "treatment", "score", "share", "events", "explains", "goal", "mean", "95% interval", "change"]
    hidden = {"score": answer.method == "gain", "goal": len(answer.goals) == 1, "explains": answer.method != "gain"}
    kept = [at for at, name in enumerate(columns) if not hidden.get(name)]
    legend = [ESTIMATED] * any(not found.exact for found in listed) + [STALE] * any(found.stale for found in listed)
    if answer.method == "gain" and answer.treatments and answer.explained is not None:
        legend.append(f"Together they explain {percent(answer.explained)} of the outcome's variance.")
    legend += [
        f"#{found.rank} is nearly the same as: {'; '.join(found.alternatives)}"
        for found in listed[:1]
        if found.alternatives
    ]
    general = [note for note in answer.notes if note not in notes]
    return Sheet(
        _heading(answer),
        [columns[at] for at in kept],
        [[row[at] for at in kept] for row in rows] if listed else [],
        [*legend, *(f"[{at}] {note}" for at, note in enumerate(notes, 1)), *general],
        frozenset(place for place, at in enumerate(kept) if columns[at] in ("treatment", "goal")),
    )


def _lines(lead: list[str], by_goal: list[list[str]]) -> list[list[str]]:
    return [([""] * len(lead) if at else lead) + cells for at, cells in enumerate(by_goal)]


def _mean(mean: float, goal: Baseline, listed: Sequence[Treatment], name: str) -> str:
    precision = min((_precision(found.outcomes[name]) for found in listed), default=0)
    return percent(mean) if _is_share(goal) else figure(mean, precision)


def _outcome(outcome: Outcome, goal: Baseline) -> list[str]:
    change, numbers = outcome.mean - outcome.baseline, (outcome.mean, *outcome.interval)
    if _is_share(goal):
        mean, low, high = map(percent, numbers)
        return [mean, f"{low} to {high}", percent(change, "+").replace("%", " pt")]
    mean, low, high = (figure(number, _precision(outcome)) for number in numbers)
    return [mean, f"{low} to {high}", figure(change, sign="+")]


def _is_share(goal: Baseline) -> bool:
    return goal.yes_no or goal.best_class is not None


def _precision(outcome: Outcome) -> float:
    """The difference that a mean's digits must show."""
    return outcome.interval[1] - outcome.interval[0] or abs(outcome.mean - outcome.baseline)


def _has_long_tail(goal: Baseline) -> bool:
    found = goal.percentiles
    return found is not None and found["p99"] - found["p50"] > LONG_TAIL * (found["p95"] - found["p50"])


def _percentiles(name: str, goal: Baseline, listed: Sequence[Treatment]) -> Sheet:
    by_label = {"all events": goal.percentiles} | {f"#{t.rank}": t.outcomes[name].percentiles for t in listed}
    rows = [[label, *map(figure, found.values())] for label, found in by_label.items() if found]
    return Sheet(f"Percentiles of {name}", ["", *(goal.percentiles or ())], rows, prose=frozenset({0}))


def _histograms(name: str, goal: Baseline, listed: Sequence[Treatment]) -> Sheet:
    distributions = {"before": goal.distribution} | {f"after #{t.rank}": t.outcomes[name].distribution for t in listed}
    cells = BAR_COLUMNS // len(goal.bins) if len(goal.bins) <= MAX_BINS_WITH_BARS else 0
    rows = [
        [label, *(f"{s:4.0%} {_bar(s, cells)}" for s in spread)] for label, spread in distributions.items() if spread
    ]
    heading = f"How {name} is spread in all events (before) and under each treatment (after)"
    return Sheet(heading, ["", *goal.bins], rows, prose=frozenset(range(len(goal.bins) + 1)))


def _bar(share: float, cells: int) -> str:
    whole, eighths = divmod(round(8 * cells * share), 8)
    return (BAR[-1] * whole + BAR[eighths]).rstrip()
