"""From two windows to a report of what sets them apart."""

from streamtar.core.queries import ContrastQuery
from streamtar.core.reports import Change, Contrast, Coverage
from streamtar.engine.phrasing import Phrasing
from streamtar.evidence.comparison import Comparison
from streamtar.search.contrast import contrast
from streamtar.search.findings import Finding


def report_contrast(windows: Comparison, query: ContrastQuery, before: Coverage, after: Coverage) -> Contrast:
    """The changes that the search finds, each with its share of either window."""
    found, phrasing = contrast(windows, windows.attributes(query), query), Phrasing(windows.after.whole)

    def change(rank: int, finding: Finding) -> Change:
        conditions = finding.conditions
        was, is_ = windows.shares(conditions)
        ratio, text, sql = is_ / was if was else None, phrasing.text(conditions), phrasing.sql(conditions)
        return Change(rank, text, finding.score, conditions, was, is_, ratio, sql)

    changes, tentative = ([change(*one) for one in enumerate(some, 1)] for some in (found.listed, found.tentative))
    return Contrast(before, after, "ok" if changes else "no_signal", changes, tentative)
