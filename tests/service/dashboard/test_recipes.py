"""The recipes that need no other program, taken from their page."""

import os
import re
import subprocess
import time
from pathlib import Path

import polars as pl

from tests.programs import program
from tests.service.dashboard.streams import checkouts
from tests.service.running import Running

RECIPES = (Path(__file__).parents[3] / "docs" / "recipes.md").read_text()


def test_the_curl_recipe_runs_and_the_grafana_urls_give_their_columns(tmp_path):
    program("curl")
    checkouts().write_csv(tmp_path / "events.csv")
    with Running(tmp_path / "data", write_token="w", read_token="r") as service:
        script = re.search(r"```sh\n(.*?)```", RECIPES, re.DOTALL)[1].replace("http://localhost:8000", service.url)
        environment = {"PATH": os.environ["PATH"], "STREAMTAR_WRITE_TOKEN": "w"}
        subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, check=True, capture_output=True)
        assert "region = eu" in pl.read_csv(tmp_path / "worst.csv")["text"]

        start = int(time.time() * 1000)
        later = checkouts(slow="build").write_csv()
        service.http.post("/v1/streams/checkout/events", content=later, headers={"Authorization": "Bearer w"})
        service.http.headers["Authorization"] = "Bearer r"
        (watch,) = service.http.get("/v1/streams/checkout/watches").json()
        panels = re.findall(r"\| `(/v1/.*?)` \| (.*) \|", RECIPES)
        assert len(panels) == 4
        for url, columns in panels:
            url = url.replace("${__timeFrom}", str(start)).replace("${__timeTo}", str(start + 3_600_000))
            rows = service.http.get(url.replace("ID", watch["id"])).raise_for_status().json()
            assert set(re.findall("`(.*?)`", columns)) <= rows[0].keys()
