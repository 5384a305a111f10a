"""Merging, comparing and marking, which need no service."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wikifold.markdown.merge import bare_lines, has_markers, merge, with_endings_of
from wikifold.markdown.render import LinkRenderer, parse_for_reading
from wikifold.web.views.changes import diff_rows
from wikifold.web.views.search import mark_quotes, mark_words

TEXTS = st.text("ab \r\n\u2028", max_size=20)
BASE = [f"line {number}" for number in range(6)]


def as_a_browser_sends(text):
    return "\r\n".join(bare_lines(text))


def marks(marked):
    return [html.unescape(words) for words in re.findall("<mark>(.*?)</mark>", marked, re.DOTALL)]


def edits(side):
    """The base with some lines replaced, removed or followed by a new one."""
    choices = [
        st.sampled_from([[line], [line], [], [f"{side} {line}"], [line, f"{side} after {line}"]]) for line in BASE
    ]
    return st.tuples(*choices).map(lambda parts: [line for part in parts for line in part])


@given(TEXTS, TEXTS)
def test_line_endings_survive_a_browser(stored, typed):
    assert with_endings_of(stored, as_a_browser_sends(stored)) == stored
    assert bare_lines(with_endings_of(stored, as_a_browser_sends(typed))) == bare_lines(typed)


@given(edits("yours"), edits("theirs"))
def test_a_merge_loses_no_line_that_either_side_wrote_or_both_kept(yours, theirs):
    base, one, other = ("\n".join([*lines, ""]) for lines in (BASE, yours, theirs))
    merged = merge(base, one, other)
    assert set(bare_lines(merged)) >= {*yours, *theirs} - {*BASE} | {*yours} & {*theirs}
    assert merge(base, one, base) == merge(base, base, one) == merge(base, one, one) == one


def test_edits_to_neighbouring_lines_do_not_conflict():
    assert merge("a\nb\n", "A\nb\nmine\n", "a\nB\ntheirs\n").startswith("A\n")
    assert merge("a\nb\n", "A\nb\n", "a\nB\n") == "A\nB\n"
    assert has_markers(merge("a\n", "b\n", "c\n"))


def test_a_difference_marks_words_and_leaves_out_what_is_far_away():
    lines = [f"Line {number} <stays>." for number in range(20)]
    rows = diff_rows("\n".join(lines), "\n".join(lines).replace("Line 10 ", "Row 10 "))
    assert [row.kind for row in rows] == ["gap", "same", "same", "changed", "same", "same", "gap"]
    assert rows[3].html() == ("<del>Line</del> 10 &lt;stays&gt;.", "<ins>Row</ins> 10 &lt;stays&gt;.")


@pytest.mark.parametrize(
    ("message", "quote", "marked"),
    [
        ("Hi. We use **Stripe** & co. Bye", "We use **Stripe** & co", ["We use ", "Stripe", " & co."]),
        ("See [the docs](https://example.com) now", "See [the docs](https://example.com)", ["See ", "the docs"]),
        ("Run:\n\n```\nmake <x>\n```", "make <x>", ["make <x"]),
        ("毎週火曜日にデプロイします。", "火曜日", ["火曜日"]),
    ],
)
def test_a_quote_is_marked_across_formatting(message, quote, marked):
    assert marks(mark_quotes(LinkRenderer({}).fill(parse_for_reading(message)), [quote])) == marked


@pytest.mark.parametrize(
    ("text", "query", "marked"),
    [
        ("The deploys <b> ran", "the deploying", ["deploys"]),
        ("Lisbon & amp", "lisb", ["Lisbon"]),
        ("Café", "cafe", ["Café"]),
        ("毎週火曜日に", "火曜日", ["火曜日"]),
    ],
)
def test_a_querys_words_are_marked_as_search_matches_them(text, query, marked):
    assert marks(mark_words(text, query)) == marked
