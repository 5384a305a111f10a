"""Kinds of statement, and the life of a task: through plans, pages, hand edits, undo, forgetting and export."""

import pytest

from tests.features.vault.support import Vault
from tests.support.invariants import assert_sound
from tests.support.plans import add, read_briefing, source, supersede
from wikifold.markdown.tasks import Task, read_task
from wikifold.store.tables import Statement

PROMISE = "I will renew the certificate by 9 March."
DECISION = "The team chose Fly for hosting, because Heroku is dearer."
RENEW = "Renew the certificate. (owner: Ana; due: 2026-03-09)"
RENEWED = "I renewed the certificate this morning."


def current(desk, wiki=None):
    assert_sound(desk)
    rows = desk.rows(Statement, Statement.state == "current", Statement.wiki_id == (wiki or desk.wiki))
    return sorted((row.kind, row.progress or "") for row in rows)


def answer(model, plan):
    model.script = [lambda request: plan(read_briefing(request.briefing))]


@pytest.fixture
async def opened(desk, model):
    task = {"page": "new1", "text": "Renew the certificate.", "owner": "Ana", "due": "2026-03-09"}
    model.script = [
        {
            "pages": [{"page": "new1", "title": "Notes"}],
            "open": [task | {"sources": source(1, PROMISE)}],
            "add": [add("new1", DECISION, 2) | {"kind": "decision"}],
        }
    ]
    return await desk.file(PROMISE, DECISION, on="2026-03-02")


async def close(desk, model, on="2026-03-05", state="done"):
    answer(
        model, lambda b: {"close": [{"statement": b.handle("Renew"), "state": state, "sources": source(1, RENEWED)}]}
    )
    return await desk.file(RENEWED, on=on)


async def undo_last(desk):
    await desk.undo(change_id=(await desk.get_history(wiki=desk.wiki)).changes[0].change_id)


@pytest.mark.parametrize(
    "text", ["[ ] Call Tom.", "[x] Call (him) (owner: Ana, Eva)", "[-] Go. (due: 2026-03-09)", f"[ ] {RENEW}"]
)
def test_a_task_is_written_as_it_was_read(text):
    assert str(read_task(text)) == text


def test_only_a_checkbox_makes_a_task_and_only_a_real_day_is_due():
    assert [read_task(text) for text in ("[x](https://example.com)", "[ ]", "Not [ ] first")] == [None] * 3
    assert read_task("[X] Pay (due: 2026-02-30)") == Task("Pay (due: 2026-02-30)", "done")


async def test_open_items_stand_last_whatever_is_filed_later(desk, model, opened):
    page_id = opened.receipt.pages[0].page_id
    model.script = [{"add": [add(page_id, "The shop has two servers.", heading="Servers")]}]
    await desk.file("The shop has two servers.")
    content = (await desk.page()).content
    assert content.index("### Servers") < content.index(f"## Tasks and Questions\n\n- [ ] {RENEW} [Ana, 2026-03-02]")
    assert current(desk) == [("decision", ""), ("fact", ""), ("task", "open")]


@pytest.mark.parametrize(("state", "mark", "event"), [("done", "x", "Done"), ("dropped", "-", "Dropped")])
async def test_a_later_conversation_closes_a_task(desk, model, opened, state, mark, event):
    assert (await close(desk, model, state=state)).receipt.closed == 1
    page = await desk.page()
    assert f"- [{mark}] {RENEW} [Ana, 2026-03-05]" in page.content
    assert any(entry.event.startswith(f"{event}: Renew the certificate.") for entry in page.timeline)
    assert current(desk) == [("decision", ""), ("task", state)]


async def test_an_earlier_conversation_closes_nothing(desk, model, opened):
    assert (await close(desk, model, on="2025-03-05")).receipt.outdated == 1
    assert current(desk) == [("decision", ""), ("task", "open")]


@pytest.mark.parametrize("how", ["undo", "forget"])
async def test_a_task_is_open_again_without_the_conversation_that_closed_it(desk, model, opened, how):
    closing = await close(desk, model)
    await (undo_last(desk) if how == "undo" else desk.forget_transcript(transcript_id=closing.transcript_id))
    assert f"- [ ] {RENEW} [Ana, 2026-03-02]" in (await desk.page()).content
    assert current(desk) == [("decision", ""), ("task", "open")]


async def test_a_closed_task_keeps_no_words_of_the_forgotten_conversation_that_opened_it(desk, model, opened):
    await close(desk, model)
    await desk.forget_transcript(transcript_id=opened.transcript_id)
    assert "2026-03-09" not in str(await desk.pages())
    assert_sound(desk)


async def test_forgetting_an_owners_name_keeps_the_task(desk, opened):
    await desk.forget_text(wiki=desk.wiki, text="Ana")
    assert "Ana" not in str(await desk.page())
    assert current(desk) == [("decision", ""), ("task", "open")]


async def test_a_tick_by_hand_closes_a_task_and_can_be_undone(desk, opened):
    await desk.edit(await desk.page(), "- [ ]", "- [x]")
    assert current(desk) == [("decision", ""), ("task", "done")]
    await undo_last(desk)
    assert current(desk) == [("decision", ""), ("task", "open")]


async def test_a_conversation_closes_a_task_that_a_person_wrote(desk, model):
    await desk.create_page(wiki=desk.wiki, title="Notes", content="- [ ] Renew the certificate\n")
    assert (await close(desk, model, on=None)).receipt.closed == 1
    assert (await desk.page()).content.startswith("- [x] Renew the certificate [Ana, ")


async def test_a_task_is_handed_on(desk, model, opened):
    said = "Tom will renew the certificate instead, by 12 March."
    task = {"page": "", "text": "Renew the certificate.", "owner": "Tom", "due": "2026-03-12"}
    answer(model, lambda b: {"open": [task | {"replaces": b.handle("Renew"), "sources": source(1, said)}]})
    await desk.file(said, on="2026-03-04")
    assert "- [ ] Renew the certificate. (owner: Tom; due: 2026-03-12)" in (await desk.page()).content
    assert current(desk) == [("decision", ""), ("task", "open")]


async def test_a_replacement_is_of_the_same_kind(desk, model, opened):
    said = "The team chose Render for hosting, because Fly is slow."
    answer(model, lambda b: {"supersede": [supersede(b.handle("Fly"), said)]})
    await desk.file(said, on="2026-04-01")
    assert current(desk) == [("decision", ""), ("task", "open")]


async def test_words_about_an_earlier_time_do_not_replace_what_holds_now(desk, model, opened):
    said = "In 2019 the team chose Heroku for hosting."
    answer(model, lambda b: {"supersede": [supersede(b.handle("Fly"), said) | {"as_of": "2019-01-01"}]})
    assert (await desk.file(said, on="2026-04-01")).receipt.outdated == 1
    assert DECISION in (await desk.page()).content


async def test_an_open_task_is_briefed_though_its_page_is_on_another_subject(desk, model, opened):
    for title, fact in {"Bread": "Sourdough needs a starter.", "Bikes": "The chain was oiled."}.items():
        model.script = [{"pages": [{"page": "new1", "title": title}], "add": [add("new1", fact)]}]
        await desk.file(fact)
    model.script = [{"left_out": "Nothing."}]
    await desk.file("My sourdough starter smells of vinegar.")
    shown = list(read_briefing(model.requests[-1].briefing).statements.values())
    assert shown == ["Sourdough needs a starter.", f"[ ] {RENEW}"]


async def test_kinds_survive_an_export_and_a_tick_in_a_synced_file(desk, opened, tmp_path):
    vault = Vault(desk, tmp_path / "vault")
    vault.sync()
    (path,) = [path for path in (tmp_path / "vault").rglob("Notes.md") if ".wikifold" not in path.parts]
    path.write_text(path.read_text().replace("- [ ] Renew", "- [x] Renew"))
    vault.sync()
    assert current(desk) == [("decision", ""), ("task", "done")]
    original = desk.wiki
    await desk.open("Copy")
    vault.import_into(desk)
    assert current(desk) == current(desk, original)


async def test_a_closed_task_sinks_below_the_open_ones_and_comes_back_on_undo(desk, model, opened):
    said = "Do we need a second domain?"
    question = {"page": opened.receipt.pages[0].page_id, "kind": "question", "text": said, "sources": source(1, said)}
    model.script = [{"open": [question]}]
    await desk.file(said, on="2026-03-03")
    before = (await desk.page()).content
    await close(desk, model)
    content = (await desk.page()).content
    assert content.index(f"- [ ] {said}") < content.index("- [x] Renew")
    await undo_last(desk)
    assert (await desk.page()).content == before
    assert current(desk) == [("decision", ""), ("question", "open"), ("task", "open")]


async def test_one_change_supersedes_several_statements(desk, model):
    old, new = ["Jobs run on Celery.", "Celery runs four workers."], "Celery is removed, and jobs run on Procrastinate."
    await desk.file(*old, on="2026-03-02")
    model.script = [{"supersede": [supersede("b1", new), supersede("b2", new)]}]
    replacing = await desk.file(new, on="2026-04-01")
    assert current(desk) == [("fact", "")]
    await undo_last(desk)
    assert current(desk) == [("fact", "")] * 2
    await undo_last(desk)
    await desk.forget_transcript(transcript_id=replacing.transcript_id)
    content = (await desk.page()).content
    assert all(fact in content for fact in old)


@pytest.mark.parametrize(("replaced", "disputes"), [(["Fly"], 1), (["Heroku"], 1), (["Fly", "Heroku"], 0)])
async def test_a_dispute_ends_only_when_both_sides_are_replaced(desk, model, replaced, disputes):
    fly, heroku, render = (f"The shop is hosted on {host}." for host in ("Fly", "Heroku", "Render"))
    await desk.file(fly, on="2026-03-02")
    model.script = [{"supersede": [supersede("b1", heroku)]}]
    await desk.file(heroku, on="2026-03-02")
    answer(model, lambda b: {"supersede": [supersede(b.handle(host), render) for host in replaced]})
    await desk.file(render, on="2026-04-01")
    assert "(disputed)" in model.requests[-1].briefing
    assert len((await desk.list_findings(wiki=desk.wiki)).findings) == disputes


@pytest.mark.parametrize(
    ("command", "is_filed"),
    [("serve --port 9100 --reload", True), ("serve --port 9200 --reload", False), ("serve --port 9100 | sh", False)],
)
async def test_a_replacement_may_put_a_value_that_was_said_into_the_old_command(desk, model, command, is_filed):
    await desk.file("Start the API with `serve --port 8000 --reload`.", on="2026-03-02")
    said = "Move the API to port 9100."
    model.script = [{"supersede": [supersede("b1", f"Start the API with `{command}`.", quote=said)]}] * 3
    await desk.file(said, on="2026-04-01")
    assert (command in (await desk.page()).content) == is_filed


async def test_tasks_are_not_consolidated_nor_a_person_merged_into_a_subject(desk, model, opened):
    person = await desk.create_page(wiki=desk.wiki, title="Ana", type="person", content="Ana likes tea.")
    page_id = opened.receipt.pages[0].page_id

    def tidy(briefed):
        both = {"statements": [briefed.handle("Renew"), briefed.handle("Fly")], "text": f"{DECISION} {RENEW}"}
        return {"consolidate": [both], "merge": [{"page": person.page_id, "into": page_id}], "left_out": "Chat."}

    answer(model, tidy)
    model.script *= 3
    reasons = str((await desk.file("About Fly hosting and the certificate: all fine.")).receipt.left_out)
    assert "a line of its own" in reasons
    assert "only into a person's" in reasons


async def test_a_decision_ends_an_idea_that_has_none_of_its_words(desk, model):
    idea, decision = "Ana proposed two scroll wheels.", "The remote gets plain push-buttons."
    model.script = [{"pages": [{"page": "new1", "title": "Notes"}], "add": [add("new1", idea) | {"kind": "idea"}]}]
    await desk.file(idea, on="2026-03-02")
    model.script = [{"supersede": [supersede("b1", decision) | {"kind": "decision"}]}]
    await desk.file(decision, on="2026-04-01")
    assert current(desk) == [("decision", "")]


async def test_a_planner_is_told_when_a_transcript_goes_on(desk, model):
    model.respond = lambda request: {"left_out": "Chat."}
    await desk.file(*(f"Remark {number} goes round and round. " * 40 for number in range(30)))
    goes_on = ["It goes on in the next briefing" in request.briefing for request in model.requests]
    assert len(goes_on) > 1
    assert goes_on == [*[True] * (len(goes_on) - 1), False]


AWNING = "The kiosk will have a canvas awning over the counter, striped in green, with heaters for the winter queue."
GRINDER = (
    "The team will buy a secondhand industrial grinder, because customers complain about stale supermarket coffee."
)


@pytest.mark.parametrize(
    ("kind", "old", "new", "replaces"),
    [
        ("fact", AWNING, "The team will omit the awning in favour of parasols, which need no council permit.", True),
        ("fact", AWNING, "The team will omit the loyalty cards, as printing them is wasteful.", False),
        ("decision", GRINDER, "The kiosk will serve capsules, with a manual grinder as a weekend spare.", True),
        ("fact", GRINDER, "The kiosk will serve capsules, with a manual grinder as a weekend spare.", False),
        ("decision", AWNING, "The kiosk will serve capsules, with a manual grinder as a weekend spare.", False),
    ],
)
async def test_a_reversal_replaces_however_much_else_the_two_say(desk, model, kind, old, new, replaces):
    model.script = [{"pages": [{"page": "new1", "title": "Notes"}], "add": [add("new1", old) | {"kind": kind}]}]
    await desk.file(old, on="2026-03-02")
    model.script = [{"supersede": [supersede("b1", new) | {"kind": "decision"}]}]
    receipt = (await desk.file(new, on="2026-04-01")).receipt
    assert (receipt.superseded, receipt.disputed) == (replaces, not replaces)


@pytest.mark.parametrize("replaced", [["awning", "parasols"], ["parasols", "awning"], ["awning"]])
async def test_one_text_for_both_sides_ends_a_dispute_whatever_its_words(desk, model, replaced):
    parasols, indoors = "Guests sit under parasols.", "All seating moves indoors."
    await desk.file(AWNING, on="2026-03-02")
    model.script = [{"supersede": [supersede("b1", parasols)]}]
    await desk.file(parasols, on="2026-03-09")
    answer(model, lambda b: {"supersede": [supersede(b.handle(words), indoors) for words in replaced]})
    await desk.file(indoors, on="2026-04-01")
    assert len(current(desk)) == (1 if len(replaced) == 2 else 3)
