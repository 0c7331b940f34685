"""Which search answers which method."""

from dataclasses import replace

from streamtar.core.queries import Query
from streamtar.evidence.evidence import Evidence
from streamtar.evidence.targets import up_target
from streamtar.search.findings import SIDES, Findings
from streamtar.search.gain import method as gain
from streamtar.search.gain.bits import bits_of
from streamtar.search.gain.selecting.model import RuleModel
from streamtar.search.published import tar3, tar4


def find(evidence: Evidence, query: Query) -> Findings:
    """Run the query's method. A published one keeps its own list, and each rule is only told what it adds."""
    if query.method == "gain":
        return gain.find(evidence, query)
    found = tar3.find(evidence, query) if query.method == "tar3" else tar4.find(evidence, query)
    model, listed = RuleModel.of(up_target(evidence)[0]) if len(evidence.rows) else None, []
    for finding in found.listed:
        explains = None
        if model:
            model, addition = model.with_rule(bits_of(evidence.mask(finding.conditions)))
            explains = addition.explains
        listed.append(replace(finding, side=SIDES[query.toward][0], explains=explains))
    return replace(found, listed=listed)
