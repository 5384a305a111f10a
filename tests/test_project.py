"""The generated docs are current, and no link in the docs is broken."""

import re

from scripts.chart import CHART, chart
from scripts.check_wheel import ROOT
from scripts.reference import pages


def test_the_references_are_current():
    for path, text in pages().items():
        assert path.read_text(encoding="utf-8") == text, "run scripts/reference.py"


def test_the_chart_shows_the_figures_on_its_page():
    assert CHART.read_text(encoding="utf-8") == chart(), "run scripts/chart.py"


def test_links_between_the_docs_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose_of(page)):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            assert not anchor or anchor in anchors_of(target), f"{page.name} links to {path}#{anchor}"


def prose_of(page):
    return re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
