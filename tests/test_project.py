"""The docs and the layers stay as they are said to be."""

import ast
import re

from scripts.check_wheel import ROOT, TOP_LEVEL
from scripts.reference import pages


def test_the_references_are_current():
    for path, text in pages().items():
        assert path.read_text(encoding="utf-8") == text, "run scripts/reference.py"


def test_links_between_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_core_imports_none_of_the_top_level_folders():
    outer = tuple(f"wikifold.{name}" for name in TOP_LEVEL)
    source = ROOT / "src/wikifold"
    for path in source.rglob("*.py"):
        if path.relative_to(source).parts[0] not in ("cli", "server", *TOP_LEVEL):
            imported = [
                node.module for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)
            ]
            assert not [name for name in imported if name.startswith(outer)], path
