"""Draws docs/benchmarks.svg from the first table of docs/benchmarks.md, so that the figures stand once."""

import re
from html import escape
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
CHART = PAGE.with_suffix(".svg")

_WIDTH, _LEFT, _LONGEST_BAR, _ROW, _BAR, _TOP = 860, 300, 370, 46, 15, 20
_STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 } .paper { fill: #fff }
.measure { text-anchor: end } .ours { fill: #2f6fde } .theirs { fill: #b4bac2 }
@media (prefers-color-scheme: dark) { text { fill: #e6edf3 } .paper { fill: #0d1117 } .theirs { fill: #59636e } }
"""


def _rows() -> list[list[str]]:
    """The measure, our figure, the peer's, and the peer. A row's two figures have one unit."""
    table = re.search(r"(?m)^\|[-:|]+\|\n((?:\|.*\n)+)", PAGE.read_text(encoding="utf-8"))
    assert table, "the page has no table"
    return [[cell.strip() for cell in line.split("|")[1:5]] for line in table[1].splitlines()]


def chart() -> str:
    rows, shapes = _rows(), []
    for place, (measure, ours, theirs, peer) in enumerate(rows):
        top = _TOP + place * _ROW
        label = escape(re.sub(r"\[(.*?)\]\(.*?\)|`", r"\1", measure))
        shapes.append(f'<text class="measure" x="{_LEFT - 12}" y="{top + _BAR + 5}">{label}</text>')
        sizes = [float(re.sub(r"[^\d.]", "", figure)) for figure in (ours, theirs)]
        bars = zip(("ours", "theirs"), sizes, (f"{ours}, Wikifold", f"{theirs}, {peer}"), strict=True)
        for line, (kind, size, words) in enumerate(bars):
            y, length = top + line * (_BAR + 2), _LONGEST_BAR * size / max(sizes)
            shapes.append(f'<rect class="{kind}" x="{_LEFT}" y="{y}" width="{length:.1f}" height="{_BAR}" rx="2"/>')
            shapes.append(f'<text x="{_LEFT + length + 6:.1f}" y="{y + _BAR - 3}">{escape(words)}</text>')
    height = _TOP + len(rows) * _ROW
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" role="img">',
            "<title>Wikifold's cost and time beside its peers'. Shorter is better.</title>",
            f'<style>{_STYLE}</style>\n<rect class="paper" width="{_WIDTH}" height="{height}"/>',
            *shapes,
            "</svg>\n",
        ]
    )


if __name__ == "__main__":
    CHART.write_text(chart(), encoding="utf-8")
