"""Which code answers which question."""

from collections.abc import Callable

from streamtar.core.queries import Query
from streamtar.evidence.evidence import Evidence
from streamtar.search.findings import Findings
from streamtar.search.gain import method as gain
from streamtar.search.published import tar3, tar4

FINDERS: dict[str, Callable[[Evidence, Query], Findings]] = {"gain": gain.find, "tar4.1": tar4.find, "tar3": tar3.find}


def find(evidence: Evidence, query: Query) -> Findings:
    return FINDERS[query.method](evidence, query)
