import re

import httpx

from tests.service.cli.support import environment, read_until, started, stop


def test_the_demo_names_its_bad_release_and_leaves_nothing(tmp_path):
    with started("demo", "--incident", "--port=0", env=environment(TMPDIR=str(tmp_path))) as process:
        out = read_until(process, "INCIDENT")
        assert re.search(r"MADE UP.*4\.2\.0 goes out.*INCIDENT open: errors", out, re.DOTALL)
        url, stream = re.search(r"Dashboard: +(.*)/\?stream=(.*)", out).groups()
        [incident] = httpx.get(f"{url}/v1/streams/{stream}/incidents", trust_env=False).json()
        assert "release = 4.2.0" in incident["text"]
        assert stop(process) == (0, "")
    assert not list(tmp_path.iterdir())
