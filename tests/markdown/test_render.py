import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wikifold.markdown import compose
from wikifold.markdown.links import Ref, new_parser, plain, refs_in
from wikifold.markdown.render import LinkRenderer, Target, parse_for_reading, with_shortcuts

PAGE, TALK = "abcdefgh22", "abcdefgh23"
TARGETS = {
    Ref("Page", PAGE): Target("<Deploys>", "/pages/1"),
    Ref("Title", "c#"): Target("C#", "/pages/2"),
    Ref("Transcript", TALK, 4): Target("A talk", "/transcripts/1#m4"),
}


def html(text):
    return LinkRenderer(TARGETS).fill(parse_for_reading(text))


def test_a_bare_link_shows_the_current_title_and_a_written_one_its_label():
    assert html(f"Page:{PAGE} and [this](Page:{PAGE})") == (
        '<p><a href="/pages/1">&lt;Deploys&gt;</a> and <a href="/pages/1">this</a></p>\n'
    )


def test_a_title_link_resolves_or_looks_missing():
    assert '<a href="/pages/2">sharp</a>' in html("[[C#|sharp]]")
    assert 'class="missing"' in html("[[Nowhere#Section]]")
    assert refs_in("[[Nowhere#Section]]") == [Ref("Title", "nowhere")]


def test_only_message_links_at_a_blocks_end_are_citations():
    link = f"[Ana](Transcript:{TALK}#m4)"
    assert html(f"As {link} said. {link}").count('class="citation"') == 1


def test_links_in_code_are_text():
    assert refs_in(f"`Page:{PAGE}`\n\n```\n[[C#]]\n```\n\n\\[\\[C#]]") == []


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "[x](javascript:alert(1))",
        "![tracker](https://example.com/a.png)",
        "[![tracker](https://example.com/a.png)](https://example.com)",
        f'[" onmouseover="alert(1)](Transcript:{TALK}#m4)',
    ],
)
def test_nothing_runs_or_loads(text):
    assert not any(danger in html(text) for danger in ("<script", "<img", 'href="javascript', '" onmouseover="'))


@pytest.mark.parametrize("text", ["a*b*c", "[x](y)", "<b>", "snake_case _x_", "[[C#]]", "a\\", "`x`", "&amp;", "~~x~~"])
def test_escaped_text_shows_as_itself(text):
    assert plain(compose.escape(text)) == text


def test_a_planners_html_is_escaped_outside_code_only():
    text = "Use <b> or `<b>`, see <https://example.com>:\n\n```\n<b>\n```"
    assert compose.as_prose(text) == text.replace("Use <b>", "Use \\<b>")


def test_code_is_highlighted_and_stays_text():
    shown = html("```python\ndef f(): return '<b>'\n```\n\n```nosuchlanguage\n<b>\n```")
    assert '<span class="t-k">def</span>' in shown
    assert (shown.count("&lt;b&gt;"), "<b>" in shown) == (2, False)


def test_a_tables_alignment_needs_no_inline_style():
    assert '<td class="align-right">1</td>' in html("| n |\n|--:|\n| 1 |")


def test_headings_get_distinct_anchors():
    outline = parse_for_reading("## Main\n\n### Main\n\n## Main 2\n\n## 日本語", anchors=True).outline
    assert [heading.anchor for heading in outline] == ["s-main", "s-main--2", "s-main-2", "s-日本語"]


@pytest.mark.parametrize("text", ["a\x00b &#0; Page:{}", "`code ` Transcript:{}#m4", "**bold Transcript:{}#m4**"])
def test_what_stands_around_a_link_is_kept(text):
    shown = html(text.format(PAGE if "Page" in text else TALK))
    assert shown.count("<a ") == 1
    assert shown.count("<strong>") == shown.count("</strong>")
    assert "`" not in text or "<code>code </code>" in shown


_PIECES = [f"[Ana O'Neil, 2026-03-04 (assumed)](Transcript:{TALK}#m4)", "https://example.com/a", "mailto:a@example.com"]
_PIECES += ["//example.com", "example.com", "](x)", "- ", "\n", *"[]!*_`\\<>| a"]
_PARSERS = new_parser(), with_shortcuts(new_parser())


@given(st.lists(st.sampled_from(_PIECES), max_size=12).map("".join))
@settings(max_examples=1_000)
def test_the_parsers_shortcuts_change_no_token(text):
    assert _PARSERS[0].parse(text) == _PARSERS[1].parse(text)
