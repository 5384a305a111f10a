import pytest

from wikifold.markdown.blocks import parse
from wikifold.markdown.comments import without_comments
from wikifold.markdown.compose import as_prose, statement_block
from wikifold.markdown.document import Document
from wikifold.markdown.links import plain, refs_in
from wikifold.markdown.render import parse_for_reading


@pytest.mark.parametrize(
    "content",
    [
        "# Roof %%hidden%%\n\nIt is slate. %% hidden [[Hidden]] %%\n",
        "# Roof\n\n%%\nhidden\n\n## Hidden\n\n- [[Hidden]]\n```\n%%\n\nIt is slate.\n",
        "# Roof\r\n\r\n- It is slate. %% hidden\r\n\r\nhidden %%\r\n- %%hidden%%\r\n",
        "# Roof\n\nIt is slate.\n\n%%\nhidden, and never closed\n\n[[Hidden]]\n",
    ],
)
def test_a_comment_stays_in_the_source_and_is_no_part_of_what_a_page_says(content):
    pieces = parse(content)
    assert "".join(piece.gap + piece.source for piece in pieces) == content
    assert [piece.title or piece.text for piece in pieces if piece.kind != "other"] == ["Roof", "It is slate."]
    assert "hidden" not in (plain(content) + "".join(parse_for_reading(content).pieces)).lower()
    assert refs_in(content) == []

    document = Document(content)
    document.add(statement_block("The door is oak.", []))
    document.remove(document.facts()[0].block.hash)
    edited = document.render()
    assert [placed.block.text for placed in Document(edited).facts()] == ["The door is oak."]
    assert edited.lower().count("hidden") == content.lower().count("hidden")


@pytest.mark.parametrize(
    "text",
    [
        "`%% a %%` b",
        "```mermaid\n%% a\n%% b\n```",
        "Run:\n\n    %% a %%\n",
        'printf("100%% of %d%% done")',
        "a %% b",
        "- a %% b [Ana](Transcript:k7m2x9qw4p#m1)\n- c %% d",
    ],
)
def test_other_per_cent_signs_are_text(text):
    assert without_comments(text) == text


def test_a_planner_cannot_write_a_comment():
    assert plain(as_prose("In R, a %% b and c %% d are remainders.")) == "In R, a %% b and c %% d are remainders."
