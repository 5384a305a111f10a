"""Whatever a page holds, every request is within Notion's limits and no word is lost."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.features.mirrors.notion_stand_in import ApiError, check_blocks, pieces_in, plain
from wikifold.features.mirrors.notion import requests_for


def words(count, joint=" ", form="w{}x"):
    return joint.join(form.format(number) for number in range(count))


def sent(markdown):
    requests = requests_for(markdown)
    for blocks in requests:
        check_blocks(blocks)
        assert len(json.dumps(blocks)) < 480_000
    return [block for blocks in requests for block in blocks]


AWKWARD = {
    "a long paragraph": words(40_000),
    "many styles": words(300, form="**w{}x**"),
    "many blocks": words(350, "\n\n"),
    "large blocks": words(60, "\n\n", "w{}x" + "字" * 4_000),
    "emoji, which count twice": "w0x" + "😀" * 5_000 + "w1x",
    "long code": f"```py\n{words(40_000)}\n```",
    "a deep list": "\n".join(f"{'  ' * depth}- w{depth}x" for depth in range(8)),
    "many children": "- top\n" + words(150, "\n", "  - w{}x"),
    "many grandchildren": "- top\n" + words(40, "\n", "  - w{}x" + "\n    - leaf" * 40),
    "many small trees": words(90, "\n", "- w{}x" + "\n  - leaf" * 20),
    "a long table": "a | b\n-|-\n" + words(250, "\n", "w{}x | cell"),
    "a wide table": words(120, " | ") + "\n" + "-|" * 120,
    "a huge cell": f"a | b\n-|-\n{words(40_000)} | c",
    "a deep table": "- a\n  - b\n\n    w0x | w1x\n    -|-\n    w2x | w3x",
    "odd links": f"[w0x](notes/a.md) [w1x](https://example.com/{'a' * 3_000}) [w2x]() ![w3x](https://example.com/a.png)",
    "an unknown language": "```klingon\nw0x\n```\n\n###### w1x\n\n-\n\n>\n\n<b>w2x</b>",
}


@pytest.mark.parametrize("markdown", AWKWARD.values(), ids=AWKWARD)
def test_it_fits_and_keeps_every_word_in_order(markdown):
    arrived = plain(pieces_in(sent(markdown))).replace("\n", "")
    assert re.findall(r"w\d+x", arrived) == re.findall(r"w\d+x", markdown)


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from([*"\n\n *_`>|-#[]()", "- ", "1. ", "  ", "~~", "[x] ", "\n-|-\n", "a", "😀"]), max_size=60)
)
def test_any_markdown_is_accepted(parts):
    sent("".join(parts))


def test_markdown_becomes_the_blocks_that_mean_the_same():
    blocks = sent(
        "## A\n\n1. **b *c*** [d](https://example.com)\n   - [x] e\n\n> f\n\n```sh\ng\n```\n\n---\n\nh|i\n-|-"
    )
    assert [block["type"] for block in blocks] == [
        "heading_2",
        "numbered_list_item",
        "quote",
        "code",
        "divider",
        "table",
    ]
    assert blocks[1]["numbered_list_item"] == {
        "rich_text": [
            {"text": {"content": "b "}, "annotations": {"bold": True}},
            {"text": {"content": "c"}, "annotations": {"bold": True, "italic": True}},
            {"text": {"content": " "}},
            {"text": {"content": "d", "link": {"url": "https://example.com"}}},
        ],
        "children": [{"type": "to_do", "to_do": {"rich_text": [{"text": {"content": "e"}}], "checked": True}}],
    }
    assert blocks[3]["code"]["language"] == "shell"


def paragraph(text="a", **fields):
    return {"type": "paragraph", "paragraph": {"rich_text": [{"text": {"content": text}}], **fields}}


@pytest.mark.parametrize(
    "blocks",
    [
        [paragraph("😀" * 1_001)],
        [paragraph()] * 101,
        [paragraph(children=[paragraph()] * 20)] * 50,
        [paragraph(children=[paragraph(children=[paragraph(children=[paragraph()])])])],
    ],
)
def test_the_stand_in_enforces_the_limits(blocks):
    with pytest.raises(ApiError):
        check_blocks(blocks)
