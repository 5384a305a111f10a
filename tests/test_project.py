"""The generated docs are current, and no link in the docs is broken."""

import re

from scripts.check_wheel import ROOT
from scripts.reference import pages


def test_the_references_are_current():
    for path, text in pages().items():
        assert path.read_text(encoding="utf-8") == text, "run scripts/reference.py"


def test_links_between_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
        for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
