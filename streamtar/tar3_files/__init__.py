"""Learning from TAR3's own files: STEM.names, STEM.data and STEM.cfg."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from streamtar.answers.answer import Answer
from streamtar.core.conditions import Values
from streamtar.core.grammar import to_text
from streamtar.core.queries import METHODS_OF, Query
from streamtar.core.settings import Settings
from streamtar.core.spelling import read_number
from streamtar.errors import InputError, QueryError, suggest
from streamtar.learner import TreatmentLearner
from streamtar.reading.cells import CellRule, read_text
from streamtar.tar3_files.syntax import UNKNOWN, Names, lines, read_data, read_names

# Each key of a .cfg file: its setting in a query, and TAR3's default.
CONFIG: dict[str, tuple[str, float]] = {
    "granularity": ("bins", 3),
    "step": ("step", 2),
    "maxNumber": ("top", 30),
    "minSize": ("min_size", 1),
    "maxSize": ("max_size", 5),
    "randomTrials": ("rounds", 1),
    "futileTrials": ("lives", 5),
    "bestClass": ("best_support", 0.5),
}
MAX_ROWS = max(getattr(limit, "le", 0) for limit in Settings.model_fields["sample_size"].metadata)  # the largest sample


def learn(names_path: Path, **query_overrides: Any) -> Answer:
    """The top treatments, by `tar3` unless another method is named. The keywords are the fields of `Query`.

    They beat the .cfg file, which beats TAR3's defaults. The goal's `distribution` is the class histogram before
    treatment, and each treatment's outcome has the histogram after it.
    """
    path = Path(names_path)
    names = read_names(path)
    query = _query(path, names, query_overrides)
    rows = _now(names, read_data(path.with_suffix(".data"), names))
    classified = [row for row in rows if row[-1] != UNKNOWN]
    learner = _learner(names, classified)
    fixed = [name for name, values in names.sections.get("CHANGES", {}).items() if values == ["ignore"]]
    exclude = (*query.exclude, *(name for name in fixed if name in learner.field_names))
    answer = learner.view().treatments(query.model_copy(update={"exclude": exclude}))
    notes = [f"Rows without a class were skipped: {len(rows) - len(classified)}."] * (len(classified) < len(rows))
    if classified and not learner.view().evidence.complete:
        notes.append("The file is too large to keep whole, so conjunctions rest on a sample of its rows.")
    return replace(answer, notes=[*answer.notes, *notes])


def _query(path: Path, names: Names, overrides: dict[str, Any]) -> Query:
    method = overrides.get("method", "tar3")
    config = _config(path.with_suffix(".cfg"), len(names.attributes))
    suited = {name: value for name, value in config.items() if method in METHODS_OF.get(name, (method,))}
    limits = _limits(path, names)
    if limits and method == "gain":
        raise QueryError(f"{path.name} lists values under CHANGES, which only tar3 and tar4.1 can keep to")
    changes = " and ".join(filter(None, [to_text(limits), overrides.get("changes")]))
    return Query.of(**{**suited, "method": method, **overrides, "changes": changes or None})


def _config(path: Path, attributes: int) -> dict[str, float]:
    config = dict(CONFIG.values())
    for line in lines(path) if path.exists() else ():
        key, (text, *more) = line.entry("`key: value`")
        if key not in CONFIG:
            line.refuse(f"{key!r} is not a setting{suggest(key, CONFIG)}")
        value = read_number(text.removesuffix("%").rstrip())
        if value is None or more:
            line.refuse(f"{key} takes one number")
        setting = CONFIG[key][0]
        config[setting] = value / 100 if key == "bestClass" else min(value, attributes) if key == "maxSize" else value
        try:
            Query.of(**{"method": "tar3", "max_size": 6, setting: config[setting]})
        except QueryError as error:
            line.refuse(f"{key} sets {error}")
    return config | {"repeats": config["top"]}


def _limits(path: Path, names: Names) -> list[Values]:
    """The values to which CHANGES holds some attributes."""
    changes = names.sections.get("CHANGES", {})
    if changes and (unlisted := [name for name in names.attributes if name not in changes]):
        raise InputError(f"{path.name}: CHANGES leaves out {', '.join(unlisted)}; list each as true, ignore or values")
    as_read = CellRule("category", 2**20)  # TRUE is read as true
    listed = _listed(changes).items()
    return [Values.of(name, (str(read_text(value, as_read)) for value in values)) for name, values in listed]


def _now(names: Names, rows: list[list[str]]) -> list[list[str]]:
    """The rows that NOW describes."""
    for name, values in _listed(names.sections.get("NOW", {})).items():
        at, meaning = list(names.attributes).index(name), str if names.attributes[name] else float
        wanted = set(map(meaning, values))
        rows = [row for row in rows if row[at] != UNKNOWN and meaning(row[at]) in wanted]
    return rows


def _listed(section: dict[str, list[str]]) -> dict[str, list[str]]:
    return {name: values for name, values in section.items() if values not in (["true"], ["ignore"])}


def _learner(names: Names, rows: list[list[str]]) -> TreatmentLearner:
    goal = "class"
    while goal in names.attributes:
        goal += "_"
    learner = TreatmentLearner(
        goals={goal: {"classes": names.classes}},
        types={name: "category" if values else "number" for name, values in names.attributes.items()},
        sample_size=MAX_ROWS,
    )
    if rows:
        learner.learn_many(pa.table(list(map(list, zip(*rows, strict=True))), names=[*names.attributes, goal]))
    return learner
