import re

from tests.service.cli.support import environment, fetch, read_until, started, stop
from tests.service.incidents.receivers import eventually


def test_the_demo_names_its_bad_release_and_leaves_nothing(tmp_path):
    with started("demo", "--incident", "--port=0", env=environment(TMPDIR=str(tmp_path))) as process:
        out = read_until(process, "INCIDENT")
        assert re.search(r"MADE UP.*4\.2\.0 goes out.*INCIDENT open: ", out, re.DOTALL)
        url, stream = re.search(r"Dashboard: +(.*)/\?stream=(.*)", out).groups()
        # Checks fall where the machine's speed puts them, and an early one may name only a part of the cause.
        eventually(lambda: "release = 4.2.0" in fetch(f"{url}/v1/streams/{stream}/incidents").json()[-1]["text"])
        assert stop(process) == (0, "")
    assert not list(tmp_path.iterdir())
