"""The README's and the manual's examples run, and their links lead somewhere."""

import doctest
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.quality.tasks import flights
from tests.service.running import Running

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", [page for page in PAGES if ">>> " in page.read_text()], ids=lambda page: page.name)
def test_python_examples_print_what_they_show(page):
    text = page.read_text().replace("\n```", "\n\n```")
    results = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0))
    assert results.attempted
    assert not results.failed


def test_the_readmes_commands_work(tmp_path):
    flights().sample(20_000, random_state=0).to_csv(tmp_path / "flights.csv", index=False)
    lines = "".join(re.findall(r"```sh\n(.*?)```", PAGES[0].read_text(), re.DOTALL)).splitlines()
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "no_proxy": "*"}
    with Running(tmp_path / "data") as service:
        posted, asked, printed = (
            subprocess.check_output(
                line.replace("localhost:8000", service.url), shell=True, cwd=tmp_path, env=environment, text=True
            )
            for line in lines
        )
    assert json.loads(posted)["accepted"] == 20_000
    assert json.loads(asked)["treatments"][0]["text"].split(" and ")[0] in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor and target.exists() else []
        anchors = ["", *(re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings)]
        if not target.exists() or anchor not in anchors:
            broken.append(link)
    assert not broken
