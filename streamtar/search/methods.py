"""Which code answers which question."""

from streamtar.evidence import Evidence
from streamtar.query import Query
from streamtar.search.findings import Findings
from streamtar.search.gain import method as gain


def find(evidence: Evidence, query: Query) -> Findings:
    return {"gain": gain.find}[query.method](evidence, query)
