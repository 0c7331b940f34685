import pytest

from streamtar import QueryError, Settings
from streamtar.core.aims import goals_agree, parse_goals


def _goals(goals):
    return Settings.of(goals=goals).goals


def test_texts_spell_the_same_goals_as_json():
    spelled = parse_goals(["a"], ["b"], ["c=x=y"], ['d=low, "mid,dle", high'], ["a=0,5"])
    assert _goals(spelled) == _goals(
        {
            "a": {"direction": "min", "bounds": [0, 5]},
            "b": "max",
            "c": {"best": "x=y"},
            "d": {"classes": ["low", "mid,dle", "high"]},
        }
    )


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ({"best": ["a"]}, "--best takes FIELD=VALUE"),
        ({"order": ["=x,y"]}, "--order takes FIELD=WORST"),
        ({"minimize": ["a"], "best": ["a=1"]}, "two goals"),
        ({"bounds": ["a=0,1"]}, "needs --minimize"),
    ],
)
def test_a_malformed_goal_is_named(texts, cause):
    with pytest.raises(QueryError, match=cause):
        parse_goals(**texts, prefix="--")


def test_goals_agree_whatever_the_type_of_a_class():
    actual = _goals({"ok": {"best": True}, "ms": {"direction": "min", "bounds": [0, 5]}})
    spelled = _goals(parse_goals(minimize=["ms"], best=["ok=true"]))
    assert goals_agree(spelled, actual, compare_bounds=False)
    assert not goals_agree(spelled, actual, compare_bounds=True)
    assert not goals_agree(_goals(parse_goals(minimize=["ms"], best=["ok=false"])), actual, compare_bounds=False)
