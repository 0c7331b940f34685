"""Items against a naive splitter, and `has` against the items."""

import json
import random
import re

import pyarrow as pa
import pytest

from streamtar import Has, TreatmentLearner, Values
from streamtar.core.grammar import parse, to_text
from streamtar.core.items import holding, items_of
from streamtar.evidence.evidence import Evidence


def split(labels):
    items = items_of(pa.array(labels, pa.string()))
    names, found = items.names.to_pylist(), [[] for _ in labels]
    for owner, code in zip(items.owners, items.codes, strict=True):
        found[owner].append(names[code])
    return found


@pytest.mark.parametrize(
    ("label", "items"),
    [
        ('["a b","Bot/1","a b",7,true,null,""]', ["a b", "Bot/1", "7", "true"]),
        ("['x', \"it's\", None]", ["x", "it's"]),
        ('["caf\\u00e9", "café", "q\\"]"]', ["café", 'q"]']),
        ('["whole","cut sh…', ["whole"]),
        ("[]", []),
        ("[warn] disk-1 is full.", ["warn", "disk-1", "is", "full"]),
        ('[{"sku":"k-9"}]', ["sku", "k-9"]),
        ("dark_mode|new-cart;v1.2", ["dark_mode", "new-cart", "v1.2"]),
    ],
)
def test_a_list_has_its_elements_and_any_other_text_its_words(label, items):
    assert split([label]) == [items]


def test_items_agree_with_a_naive_splitter_and_with_has():
    rng = random.Random(1)
    texts = ["".join(rng.choices("ab1é_.- /,(\n", k=rng.randrange(9))) for _ in range(600)]
    lists = [rng.sample(texts[:20], rng.randrange(4)) for _ in range(200)]
    labels = texts + [json.dumps(items, ensure_ascii=rng.random() < 0.5) for items in lists]
    naive = [re.findall(r"\w+(?:[.-]\w+)*", text) for text in texts] + lists
    found = split(labels)
    assert found == [[item for item in dict.fromkeys(items) if item] for items in naive]
    for word in {word for words in naive[:200] for word in words}:
        assert holding(pa.array(["x", *labels])[1:], word).tolist() == [word in items for items in found]


def test_a_text_has_any_run_of_its_words():
    assert holding(pa.array(["a Fox/12.1 b", "a Fox/12.10", '["Fox/12.1 b"]']), "Fox/12.1").tolist() == [1, 0, 0]


def test_has_is_no_reserved_word():
    assert parse('has has has and tags HAS "a b"') == (Has("has", "has"), Has("tags", "a b"))
    assert to_text([Has("has", "has"), Has("tags", "a b")]) == 'has has has and tags has "a b"'


def test_numbers_are_listed_in_order_but_a_watch_keeps_its_stored_text():
    assert to_text([Values.of("month", ["12", "x", "4", "5"])]) == "month in (4, 5, 12, x)"
    assert TreatmentLearner({"y": "min"}).watch("month in (4, 5, 12)").text == "month in (12, 4, 5)"


def test_fields_offer_values_or_items_and_tables_count_items_exactly():
    rng = random.Random(2)
    events = [
        {
            "y": n % 5,
            "tags": rng.sample(["a", "b", "c"], n % 3),
            "line": f"{rng.choice(['read', 'write'])} failed for {rng.getrandbits(60):x}z",
            "trace": f"req/{rng.getrandbits(60):x}z",
            "city": rng.choice(["New York", "New Delhi", "Oslo"]),
        }
        for n in range(900)
    ]
    learner = TreatmentLearner({"y": "min"})
    learner.learn_many(events)
    fields = Evidence(learner.view().evidence.summary).fields
    offers = {name: (f.offers_values, f.offers_items, f.unused is None) for name, f in fields.items()}
    assert offers == {"tags": (0, 1, 1), "line": (0, 1, 1), "trace": (0, 0, 0), "city": (1, 0, 1)}
    assert fields["tags"].is_exact(Has("tags", "b"))
    assert fields["tags"].sums(Has("tags", "b"))[0] == sum("b" in event["tags"] for event in events)
