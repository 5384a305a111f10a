"""What readers are told of a disputed or reworded statement, and ticking a task."""

import pytest

from tests.support.filing import file_plan, new_page, opening, superseding
from tests.support.invariants import assert_sound
from wikifold.base.errors import ConflictError, InvalidInputError
from wikifold.features import answers
from wikifold.features.mirrors.runner import portable_markdown
from wikifold.markdown.blocks import parse
from wikifold.markdown.checkboxes import find_checkboxes
from wikifold.store.tables import Page, Statement
from wikifold.web.views.article import ArticleQuery, TranscriptQuery, read_article, read_transcript_screen
from wikifold.wiki.pages.marks import Mark, with_marks

OLD, NEW, EDITED = (f"The harbour shop opens at {hour} on weekdays." for hour in ("nine", "ten", "noon"))
PLAIN, TASK = "The bakery sells rye bread.", "Tom will renew the lease by 2026-03-09."


async def shop(desk):
    task = opening(TASK, owner="Tom", due="2026-03-09")
    transcript_id = await file_plan(desk, desk.wiki, f"{OLD} {PLAIN} {TASK}", new_page("Shop", OLD, PLAIN, open=[task]))
    return await desk.page("Shop"), transcript_id


def mirrored(desk, page):
    with desk.services.database.reading() as session:
        return portable_markdown(desk.services, session, session.get_one(Page, page.page_id))


def filed_from(desk, transcript_id):
    return {
        quote.text: quote
        for quote in read_transcript_screen(desk.ctx, transcript_id, TranscriptQuery()).messages[0].filed
    }


async def answer_from(desk, words):
    """The sentence of an answer that repeats the passage with these words."""
    results = (await desk.ask(wiki=desk.wiki, question="When does the harbour shop open?")).passages
    passages = answers.passages_for(desk.ctx, desk.wiki, "When does the harbour shop open?", results)
    number = [passage.text for passage in passages].index(words) + 1
    reply = answers.Reply(sentences=[answers.AnswerSentence(text=words, passages=[number])])
    return str(answers._review("", passages, reply)[0][0])


@pytest.mark.both_databases
async def test_both_sides_of_a_dispute_are_marked_for_every_reader_and_never_in_the_page(local_desk):
    desk = local_desk
    page, transcript_id = await shop(desk)
    assert "marks" not in page.model_dump()
    await file_plan(desk, desk.wiki, NEW, superseding(OLD, NEW), name="Ben")
    page = await desk.page("Shop")
    assert [(mark.text, mark.disputed_by) for mark in page.marks] == [(OLD, [NEW]), (NEW, [OLD])]
    assert "disputed" not in page.content.lower()
    assert await desk.update_page(page_id=page.page_id, base_revision=page.revision, content=page.content) == page

    results = (await desk.search(query="harbour shop opens")).results
    assert [result.disputed for result in results] == [True] * 3
    lines = next(result.snippet for result in results if result.ref.startswith("Page")).split("\n")
    assert lines[:3] == [f"{OLD} (disputed)", f"{NEW} (disputed)", PLAIN]
    assert (await answer_from(desk, NEW)).startswith(f"{NEW} (disputed) [Ben")
    assert read_article(desk.ctx, page.page_id, ArticleQuery()).html.count(">Disputed<") == 2
    assert [text for text, quote in filed_from(desk, transcript_id).items() if quote.disputed] == [OLD]
    assert f"- {OLD} *(disputed)* [Ana" in mirrored(desk, page)


async def test_a_reworded_statement_no_longer_passes_as_the_speakers(local_desk):
    desk = local_desk
    page, transcript_id = await shop(desk)
    page = await desk.edit(page, OLD, EDITED)
    assert [(mark.text, mark.edited_from) for mark in page.marks] == [(EDITED, [f"Ana: “{OLD}”"])]
    (result,) = (await desk.search(query="harbour shop opens", kind="page")).results
    assert (result.edited, f"{EDITED} (edited by a person)" in result.snippet) == (True, True)
    assert await answer_from(desk, EDITED) == f"{EDITED} (edited by a person) (Page:{page.page_id})"
    html = read_article(desk.ctx, page.page_id, ArticleQuery()).html
    assert (html.count("citation edited"), f"The source says:</em><q>{OLD}</q>" in html) == (1, True)
    assert "edited" not in read_article(desk.ctx, page.page_id, ArticleQuery(revision=1)).html
    assert [text for text, quote in filed_from(desk, transcript_id).items() if quote.edited] == [OLD]
    assert f"- {EDITED} *(edited by a person)* [Ana" in mirrored(desk, page)

    await desk.undo(change_id=(await desk.get_history(wiki=desk.wiki)).changes[0].change_id)
    assert not (await desk.page("Shop")).marks


async def test_a_rewording_is_still_marked_when_it_comes_back_from_the_timeline(local_desk):
    desk = local_desk
    await desk.edit((await shop(desk))[0], OLD, EDITED)
    await file_plan(desk, desk.wiki, NEW, superseding(EDITED, NEW), on=None)
    marks = (await desk.page("Shop")).marks
    assert [mark.disputed_by for mark in marks] == [[NEW], [EDITED]]
    (finding,) = (await desk.list_findings(wiki=desk.wiki)).findings
    settled = await desk.review_finding(wiki=desk.wiki, finding_id=finding.finding_id, decision="accept", choice=1)
    await desk.undo(change_id=settled.change_id)
    assert (await desk.page("Shop")).marks == marks


@pytest.mark.parametrize(
    ("old", "new", "is_rewording"),
    [
        ("[ ]", "[x]", False),
        ("owner: Tom; due: 2026-03-09", "owner: Ben", False),
        (PLAIN, f"{PLAIN} %% ask again %%", False),
        ("renew", "cancel", True),
    ],
)
async def test_only_a_change_of_words_is_a_rewording(local_desk, old, new, is_rewording):
    page, _ = await shop(local_desk)
    assert bool((await local_desk.edit(page, old, new)).marks) == is_rewording


@pytest.mark.both_databases
async def test_a_filed_task_is_ticked_once_by_its_words_or_id_and_that_can_be_undone(local_desk):
    desk = local_desk
    page, _ = await shop(desk)
    (statement,) = desk.rows(Statement, Statement.kind == "task")
    ticked = await desk.set_task_state(page_id=page.page_id, task="renew the LEASE")
    assert (await desk.set_task_state(page_id=page.page_id, task=statement.id)).change_id is None
    after = await desk.page("Shop")
    assert (after.content, after.marks) == (page.content.replace("[ ]", "[x]"), [])
    assert [row.progress for row in desk.rows(Statement, Statement.kind == "task")] == ["done"]
    assert_sound(desk)

    await desk.undo(change_id=ticked.change_id)
    assert ((await desk.page("Shop")).content, desk.rows(Statement, Statement.kind == "task")) == (
        page.content,
        [statement],
    )


async def test_a_page_with_no_marks_is_not_parsed_for_them(local_desk, monkeypatch):
    page, _ = await shop(local_desk)
    monkeypatch.setattr("wikifold.wiki.pages.marks.parse", None)
    assert await local_desk.get_page(page_id=page.page_id) == page
    assert (await local_desk.search(query="harbour shop")).results


async def test_ticking_a_persons_disputed_task_keeps_its_statement(local_desk):
    desk = local_desk
    page = await desk.create_page(wiki=desk.wiki, title="Lease", content="- [ ] Ben will renew the lease.\n")

    def replacing(briefed):
        return {"open": [opening(TASK, page=page.page_id, replaces=briefed.handle("Ben will"))]}

    await file_plan(desk, desk.wiki, TASK, replacing, on=None)
    await desk.set_task_state(page_id=page.page_id, task="Ben will")
    marks = (await desk.page("Lease")).marks
    assert [(mark.disputed_by, mark.edited_from) for mark in marks] == [([f"[ ] {TASK}"], []), ([marks[0].text], [])]
    assert_sound(desk)


HANDWRITTEN = (
    "# Trip\r\n\r\n%%\r\n- [ ] Hidden\r\n%%\r\n\r\n```\r\n- [ ] Code\r\n```\r\n\r\n"
    "* [ ] Pack\r\n    1. [X] Pack socks\r\n* [ ] Call **Mum**\r\n\r\n> - [ ] Call **Mum**\r\n\r\n- \\[ ] Escaped"
)


async def test_a_persons_checkbox_is_ticked_at_any_depth_and_nothing_else_changes(local_desk):
    desk = local_desk
    page_id = (await desk.create_page(wiki=desk.wiki, title="Trip", content=HANDWRITTEN)).page_id
    await desk.set_task_state(page_id=page_id, task="Pack", state="dropped")
    await desk.set_task_state(page_id=page_id, task="socks", state="open")
    await desk.set_task_state(page_id=page_id, task=find_checkboxes(HANDWRITTEN)[-1].key)
    expected = HANDWRITTEN.replace("[ ] Pack", "[-] Pack").replace("[X]", "[ ]").replace("> - [ ]", "> - [x]")
    for task in ("Hidden", "Code", "Escaped", "."):
        with pytest.raises(ConflictError):
            await desk.set_task_state(page_id=page_id, task=task)
    with pytest.raises(InvalidInputError, match="2 checkboxes"):
        await desk.set_task_state(page_id=page_id, task="call mum")
    assert (await desk.page("Trip")).content == expected


@pytest.mark.parametrize("changed", ["[-] Pay Ana", "[ ] Pay Ana twice", "[ ] Pay Ana (owner: Ben)"])
async def test_a_key_holds_only_for_the_line_as_it_was_shown(local_desk, changed):
    desk = local_desk
    page = await desk.create_page(wiki=desk.wiki, title="Bills", content="- [ ] Pay Ana\n")
    await desk.edit(page, "[ ] Pay Ana", changed)
    with pytest.raises(ConflictError, match="may have changed"):
        await desk.set_task_state(page_id=page.page_id, task=find_checkboxes(page.content)[0].key)


def test_a_mark_in_a_copy_leaves_code_and_tables_whole():
    content = "```\nport = 80\n```\n\n| a |\n|---|\n| 1 |\n\n- Run:\n  ```\n  go\n  ```\n"
    marks = {block.hash: Mark(block, rivals=[Statement()]) for block in parse(content)}
    assert with_marks(content, marks) == (
        "```\nport = 80\n```\n\n*(disputed)*\n\n| a |\n|---|\n| 1 |\n\n*(disputed)*\n\n"
        "- Run:\n  ```\n  go\n  ```\n\n  *(disputed)*\n"
    )


async def test_the_commands_show_and_settle_a_dispute_and_tick_a_task(service):
    async with service.mcp() as tools:
        wiki = (await tools.create_wiki(name="Harbour shop"))["wiki_id"]
        await file_plan(tools, wiki, f"{OLD} {TASK}", new_page("Shop", OLD, open=[opening(TASK)]))
        await file_plan(tools, wiki, NEW, superseding(OLD, NEW), name="Ben")
        page_id = (await tools.list_pages(wiki=wiki))["pages"][0]["page_id"]
    assert "is now dropped" in service.cli("page", "tick", page_id, "lease", "--state", "dropped").stdout
    shown = service.cli("page", "show", page_id)
    assert ("[-] Tom" in shown.stdout, "Disputed" in shown.stdout, shown.stderr.count("Disputed")) == (True, False, 2)
    finding_id, kind, *_ = service.cli("review", "--wiki", wiki).stdout.split()
    assert kind == "dispute:"
    assert service.cli("review", "--wiki", wiki, "--dismiss", finding_id).stdout.startswith("Kept both")
