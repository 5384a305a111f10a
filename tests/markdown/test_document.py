import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.awkward import awkward_markdown
from wikifold.markdown import compose
from wikifold.markdown.blocks import parse
from wikifold.markdown.document import Document
from wikifold.markdown.links import Citation

CITATION = Citation("abcdefgh23", 4, "Ana, 2026-03-04")


def statement(text):
    return compose.statement_block(text, [CITATION])


def texts(content):
    return [placed.block.text for placed in Document(content).placed()]


def test_a_block_is_a_paragraph_item_table_or_fence():
    content = "Intro\n\n- one\n  - nested\n- two\n\n|a|\n|-|\n|1|\n\n```\n- no item\n```\n\n---\n"
    assert [piece.kind for piece in parse(content)] == ["paragraph", "item", "item", "table", "fence", "other"]
    assert texts(content)[1] == "one\n- nested"


def test_only_cr_and_lf_end_a_line():
    assert texts("one\u2028- two\x0c- three\r- four") == ["one\u2028- two\x0c- three", "four"]


def test_a_new_page_gets_its_sections_in_order():
    document = Document("")
    document.add(statement("uses Page:abcdefgh22"), "Relations")
    document.add(statement("Second."), "Topic")
    document.add(statement("First."))
    document.set_summary("All of it.")
    assert document.render() == (
        f"## Executive Summary\n\nAll of it.\n\n## Key Facts\n\n- First. {CITATION}\n\n### Topic\n\n"
        f"- Second. {CITATION}\n\n## Relations\n\n- uses Page:abcdefgh22 {CITATION}\n"
    )


@pytest.mark.parametrize("text", ["```sh\nmake smoke\n```", "|a|b|\n|-|-|\n|1|2|"])
def test_a_fence_or_table_is_cited_in_an_attached_paragraph(text):
    block = statement(text)
    assert block.source == f"{text}\n\n{CITATION}\n"
    assert (block.text, block.citations) == (text, (CITATION,))


def test_a_citation_inside_code_is_only_text():
    assert parse(f"```\nsee {CITATION}")[0].citations == ()


def test_a_paragraph_that_replaces_a_bullet_does_not_join_its_neighbour():
    document = Document("- one\n- two\n- three\n")
    document.replace(parse("two")[0].hash, compose.statement_block("Prose.", [], bullet=""))
    assert document.render() == "- one\n\nProse.\n\n- three\n"


def test_removing_what_kept_code_out_of_a_list_does_not_change_either():
    document = Document("- item\n\nbetween\n\n    code\n")
    document.remove(parse("between")[0].hash)
    assert texts(document.render()) == ["item", "    code"]


def test_a_fence_left_open_does_not_swallow_what_is_added():
    document = Document("```\ncode")
    document.add(statement("New."))
    assert texts(document.render()) == ["```\ncode\n```", "New."]


def test_new_lines_take_the_pages_line_endings():
    document = Document("## Key Facts\r\n\r\n- old\r\n")
    document.add(statement("New."))
    assert document.render() == f"## Key Facts\r\n\r\n- old\r\n- New. {CITATION}\r\n"


def test_a_summary_goes_below_front_matter():
    document = Document("---\ntitle: Kept\n---\n\n## Notes\n\nText\n")
    document.set_summary("Summary.")
    assert document.render().startswith("---\ntitle: Kept\n---\n\n## Executive Summary")


@settings(max_examples=300)
@given(awkward_markdown())
def test_parsing_keeps_every_byte(content):
    rebuilt = "".join(piece.gap + piece.source for piece in parse(content))
    assert content.startswith(rebuilt)
    assert not content[len(rebuilt) :].strip()


@settings(max_examples=400)
@given(awkward_markdown(), st.randoms(use_true_random=False))
def test_edits_leave_every_other_block_byte_for_byte(content, random):
    document = Document(content)
    untouched = [placed.block for placed in document.facts()]
    added = []
    for number in range(random.randint(1, 4)):
        edit = random.choice(["add", "remove", "replace", "cite", "summary"] if untouched else ["add"])
        if edit == "summary":
            document.set_summary(random.choice(["", "A summary."]))
            continue
        block = statement(
            random.choice([f"New {number}.", f"Run {number}:\n\n```\nls\n```", f"```\nnew {number}\n```"])
        )
        if edit == "add":
            document.add(block, random.choice(["", "Topic", "History", "Relations"]))
            added.append(block)
            continue
        old = document.find(random.choice(untouched).hash).block
        untouched = [other for other in untouched if other.hash != old.hash]
        if edit == "remove":
            document.remove(old.hash)
        else:
            added.append(block if edit == "replace" else compose.with_citations(old, [CITATION]))
            document.replace(old.hash, added[-1])

    result = document.render()
    done = 0
    for block in untouched:
        done = result.index(block.source, done) + len(block.source)
    after = Document(result)
    assert all(after.find(block.hash).block.text == block.text for block in untouched)
    assert all(after.find(block.hash).block.citations == (CITATION,) for block in added)
