"""Which code answers which question."""

from collections.abc import Callable

from streamtar.evidence import Evidence
from streamtar.prediction import predict
from streamtar.query import Query
from streamtar.search.findings import Findings
from streamtar.search.gain import method as gain
from streamtar.search.published import tar3, tar4
from streamtar.updown import list_ranges as ranges

__all__ = ["find", "predict", "ranges"]

FINDERS: dict[str, Callable[[Evidence, Query], Findings]] = {"gain": gain.find, "tar4.1": tar4.find, "tar3": tar3.find}


def find(evidence: Evidence, query: Query) -> Findings:
    return FINDERS[query.method](evidence, query)
