from tests.support import caused, learned


def test_regime_names_the_new_cause_and_the_old_one_is_marked(moved):
    _, learner = moved
    (change,) = learner.drifts()
    assert (change.signal, change.treatment) == ("cause", "region = r1")
    assert 300_000 < change.event < 302_000
    regime, always = learner.treatments(window="regime", toward="worst"), learner.treatments(toward="worst")
    assert (regime[0].text, regime[0].stale, regime.events) == ("hour < 6", False, 303_000 - change.event)
    assert (always[0].text, always[0].stale) == ("region = r1", True)


def test_a_steady_treatment_is_not_marked():
    assert not learned(caused(0, 50_000)).treatments(toward="worst")[0].stale
