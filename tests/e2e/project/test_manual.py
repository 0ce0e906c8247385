"""The manual's links and its chart are in step with its pages."""

import re

import pytest

from chart import ROOT, chart

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"^\| \[.*\]\((docs/.*\.md)\)", PAGES[0].read_text(), re.M))
    assert listed == {f"docs/{page.name}" for page in PAGES[1:]}


def test_the_chart_shows_the_figures_of_the_readme():
    assert (ROOT / "docs/speed.svg").read_text() == chart(), "run tests/bench/chart.py"
