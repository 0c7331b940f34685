"""Which code answers which question."""

from streamtar.evidence import Evidence
from streamtar.prediction import predict
from streamtar.query import Query
from streamtar.search.findings import Findings
from streamtar.search.gain import method as gain
from streamtar.updown import list_ranges as ranges

__all__ = ["find", "predict", "ranges"]


def find(evidence: Evidence, query: Query) -> Findings:
    return {"gain": gain.find}[query.method](evidence, query)
