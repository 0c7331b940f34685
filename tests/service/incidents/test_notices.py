import re
from itertools import islice

import pytest

from streamtar import TreatmentLearner
from streamtar.errors import SettingsError
from streamtar.incidents import Detector
from streamtar_service.config import Config
from streamtar_service.demo_data import traffic
from streamtar_service.incidents.receivers import as_code


@pytest.mark.parametrize(
    "value",
    [
        "<!channel>",
        "<https://x.example|log in>",
        "` @here [a](https://x.example) `",
        "a\n# b",
        "&lt;@U1&gt;",
        "x" * 5000,
    ],
)
def test_a_value_stays_text_in_a_chat(value):
    quoted = as_code(value)
    assert re.fullmatch(r"`[^`<>&\n]{1,400}`", quoted)
    assert not re.search(r"@\w|://", quoted)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"webhook_url": "http://127.0.0.1/hidden"}, "needs a webhook_secret"),
        ({"webhook_url": "http://127.0.0.1/hidden", "webhook_secret": "hidden"}, "at least 24 bytes"),
        ({"alertmanager_url": "hidden:9093"}, "alertmanager_url"),
        ({"public_url": "hidden"}, "public_url"),
    ],
)
def test_bad_receivers_are_refused_without_being_quoted(settings, message):
    with pytest.raises(SettingsError, match=message) as refusal:
        Config.of(**settings)
    assert "hidden" not in str(refusal.value)


def test_the_demos_release_is_named_within_its_first_minute():
    learner, detector = TreatmentLearner(traffic.GOALS, time_field="time"), Detector()
    for second, requests in enumerate(islice(traffic.seconds(1_772_000_000), 41)):
        learner.learn_many(requests)
        detector = detector if second % 5 else detector.after(learner.view())
        assert second >= traffic.RELEASE or not detector.problems
    [incident] = detector.incidents()
    assert [cause.text for cause in incident.causes] == ["app = android and endpoint = /pay and release = 4.2.0"]
