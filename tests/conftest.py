import pytest

from tests.support import EARLY_HOURS, caused, learned, timed


@pytest.fixture(scope="session")
def moved():
    frame = timed(caused(0, 300_000), caused(1, 3000, EARLY_HOURS))
    return frame, learned(frame, time_field="ts")
