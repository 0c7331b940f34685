import pytest

from streamtar import InputError, QueryError, tar3_files
from tests.search.published.weather import ROWS

NAMES = "no, yes\n\noutlook: sunny, overcast, rainy\nTemp: continuous\nHumid: continuous\nwindy: FALSE, TRUE\n"
DATA = "".join(f"{sky},{temp},{humid},{str(windy).upper()},{play}\n" for sky, temp, humid, windy, play in ROWS)
CFG = "granularity: 2\nmaxNumber: 10\nmaxSize: 9\nrandomTrials: 50\nbestClass: 50%\n"


@pytest.fixture
def learn(tmp_path):
    def run(names=NAMES, data=DATA, cfg=CFG, **overrides):
        for suffix, text in {"names": names, "data": data, "cfg": cfg}.items():
            path = tmp_path / f"golf.v2.{suffix}"
            path.unlink(missing_ok=True) if text is None else path.write_bytes(text.encode())
        return tar3_files.learn(tmp_path / "golf.v2.names", **overrides)

    return run


def test_the_worth_and_the_histograms_before_and_after(learn):
    answer = learn()
    assert (answer.method, answer[0].text, round(answer[0].score, 6)) == ("tar3", "Humid < 85", 1.130435)
    assert answer.goals["class"].bins == ["no", "yes"]
    assert answer.goals["class"].distribution == pytest.approx([5 / 14, 9 / 14], abs=1e-4)
    assert answer[0].outcomes["class"].distribution == pytest.approx([1 / 7, 6 / 7], abs=1e-4)


def test_files_as_people_save_them(learn):
    names = "\ufeff| golf\r\n" + NAMES.replace("overcast,", "overcast, | more below\n  ").replace("s\n", "s.\r\n")
    data = DATA.replace(",", " , ").replace("\n", ".\r\n\r\n")
    assert learn(names, data, CFG.replace("50%", "50 | percent").replace("\n", "\r")) == learn()


def test_escapes_and_an_attribute_called_class(learn):
    names, data = (text.replace("overcast", r"grey\, low") for text in (NAMES.replace("outlook", "class"), DATA))
    answer = learn(names, data, best_support=0.1)
    assert (list(answer.goals), answer[0].text) == (["class_"], 'class = "grey, low"')


def test_missing_values_and_classes(learn):
    answer = learn(data=DATA + "?,?,70,?,yes\nsunny,70,70,TRUE,?\n")
    assert (answer.events, answer.notes) == (15, ["Rows without a class were skipped: 1."])


def test_overrides_beat_the_cfg_which_beats_the_defaults(learn):
    assert len(learn(cfg=None, method="tar4.1")) == 30
    assert len(learn(method="tar4.1")) == 10
    assert len(learn(method="tar4.1", top=3)) == 3
    assert learn(cfg=CFG + "step: 4")[0].score == pytest.approx((1 + 6 * 4) / 7 / ((5 + 9 * 4) / 14))
    assert learn(cfg=CFG + "step: 4\nminSize: 2", method="gain").method == "gain"


def test_now_filters_rows(learn):
    assert learn(NAMES + "NOW\noutlook: sunny, rainy\nTemp: true\nHumid: ignore\nwindy: TRUE\n").events == 4
    assert learn(NAMES + "NOW\nHumid: 70.0\n").events == 3
    assert learn(NAMES + "NOW\nHumid: 1\n").status == "empty"


def test_changes_limits_the_ranges(learn):
    names = NAMES + "CHANGES\noutlook: rainy, overcast\nTemp: ignore\nHumid: ignore\nwindy: FALSE\n"
    texts = {found.text for found in learn(names, method="tar4.1", max_size=1)}
    assert texts == {"outlook = rainy", "outlook = overcast", "windy = false"}
    assert [found.text for found in learn(names, exclude="outlook")] == ["windy = false"]
    with pytest.raises(QueryError, match=r"only tar3 and tar4\.1"):
        learn(names, method="gain")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"names": ""}, "names, line 1: expected two or more different classes"),
        ({"names": "no, yes"}, "no attribute follows"),
        ({"names": NAMES + "wet continuous"}, "names, line 7: expected `attribute: continuous`"),
        ({"names": NAMES + "wet: continous"}, "line 7: wet is either `continuous`"),
        ({"names": NAMES + "Temp: a, b"}, "Temp is declared twice"),
        ({"names": NAMES + "NOW\ntemp: true"}, "line 8: 'temp' is not an attribute; did you mean 'Temp'"),
        ({"names": NAMES + "NOW\noutlook: suny"}, "did you mean 'sunny'"),
        ({"names": NAMES + "CHANGES\noutlook: true"}, "CHANGES leaves out Temp, Humid, windy"),
        ({"data": None}, r"golf\.v2\.data cannot be opened"),
        ({"data": DATA + "sunny,1,1,TRUE,maybe"}, "data, line 15: 'maybe' is not a class"),
        ({"data": DATA + "sunny,hot,1,TRUE,no"}, "Temp is continuous, and 'hot' is no number"),
        ({"data": DATA + "sunny,1,no"}, "expected 4 values and a class, and found 3"),
        ({"cfg": "granulrity: 2"}, "cfg, line 1: .* did you mean 'granularity'"),
        ({"cfg": "step: two"}, "step takes one number"),
        ({"cfg": "granularity: 1"}, "granularity sets bins: .* 2"),
    ],
)
def test_a_malformed_file_is_refused_with_its_line_and_cause(learn, files, cause):
    with pytest.raises(InputError, match=cause):
        learn(**files)
