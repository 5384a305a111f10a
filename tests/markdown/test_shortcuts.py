import re
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.awkward import awkward_markdown
from wikifold.markdown import blocks, links

_STARTS = ["", "", "- ", "* ", "1. ", "7) ", "> ", "> - ", "  ", "  - ", "    ", "\t", "# ", "-", ">"]
_WORDS = ["", "words", "`a|b`", "a | b", "-|-", "---", "===", "[a]: b", "[a]:", '"title"']
_WORDS += ["**a**", "* * *", "```", "é#"]
_LINES = st.lists(st.tuples(*map(st.sampled_from, (_STARTS, _WORDS, ["\n", "\n\n"]))).map("".join), max_size=8)
_BULLETS = st.lists(st.sampled_from(["- a\n", "* a\n", "- a | b\n", "- x\n"]), min_size=2, max_size=3)


def _joined(parts):
    return "".join(line for lines in parts for line in lines)


@settings(max_examples=500)
@given(awkward_markdown() | _LINES.map("".join) | st.tuples(_LINES, _BULLETS, _LINES).map(_joined))
def test_parsing_by_known_forms_gives_what_parsing_the_whole_does(content):
    whole = [(0, group) for group in blocks._top_level(blocks.block_tokens(content))]
    with mock.patch.object(blocks, "_groups", return_value=whole):
        expected = blocks.parse.__wrapped__(content)
    assert blocks.parse.__wrapped__(content) == expected


_PARTS = ["[[a]]", "[[a|b]]", "[[", "]]", "[", "]", "(", ")", "Page:2222222222", "a", " ", "!", "#", "-", *"*_`|:>\n"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(_PARTS), max_size=7).map("".join))
def test_links_and_plain_text_are_the_same_without_the_parser(text):
    quick = links.refs_in(text), links.plain(text)
    with mock.patch.multiple(links, _MAY_HIDE_A_LINK=re.compile(""), _MAY_BE_MARKUP=re.compile("")):
        assert quick == (links.refs_in(text), links.plain(text))
