"""The audit, with the real SDK talking to a stand-in whose judgement each test scripts."""

import pytest

from tests.support.anthropic_stand_in import Refuse, Say, UseTool
from tests.support.desk import Desk
from tests.support.invariants import assert_sound
from tests.support.planting import Dossier, auditor, plant
from tests.support.traces import rows_with
from wikifold.base.errors import InvalidInputError
from wikifold.base.settings import DEFAULT_CLAUDE
from wikifold.operations.forgetting import forget_transcript

OLD, NEW = "Mirela owns the billing service.", "Osvaldo has taken over as owner of the billing service."


def finds_the_conflict(verdict="replaces"):
    return auditor(lambda shown: {"conflicts": shown.conflict(OLD, NEW, verdict)})


async def plant_conflict(desk, old_on="2026-04-01", new_on="2026-11-01"):
    # The newer arrives first.
    new = await plant(desk, "Team", NEW, "The team meets on Mondays.", on=new_on)
    return await plant(desk, "Billing", OLD, "Invoices go out monthly.", on=old_on), new


async def events(desk, page_id):
    return " ".join(entry.event for entry in (await desk.get_timeline(page_id=page_id)).timeline)


async def assert_settled(desk, model):
    calls, history = len(model.requests), await desk.get_history(wiki=desk.wiki)
    assert "mended" not in (await desk.dream_now()).counts
    assert (len(model.requests), await desk.get_history(wiki=desk.wiki)) == (calls, history)
    assert_sound(desk)


@pytest.mark.both_databases
async def test_of_two_pages_that_disagree_the_newer_statement_wins(desk, model):
    model.respond = finds_the_conflict()
    old, new = await plant_conflict(desk)
    before = await desk.pages()
    dry = await desk.dream_now(apply=False)
    assert (dry.counts["due"], dry.calls) == ({"contradiction": 1}, 1)
    assert [(item.text, item.speaker, item.source) for item in dry.findings[0].evidence] == [
        (NEW, "Ana", f"Transcript:{new.transcript_id}#m1"),
        (OLD, "Ana", f"Transcript:{old.transcript_id}#m1"),
    ]
    assert await desk.pages() == before

    report = await desk.dream_now()
    assert (report.counts["mended"], report.calls) == ({"contradiction": 1}, 0)  # the dry run has paid for it
    pages = await desk.pages()
    assert OLD not in pages["Billing"].content + pages["Team"].content
    assert f"Superseded, on Page:{new.page_id}: {OLD}" in await events(desk, old.page_id)
    await assert_settled(desk, model)

    await desk.undo(change_id=report.findings[0].change_id)
    assert {title: page.content for title, page in (await desk.pages()).items()} == {
        t: p.content for t, p in before.items()
    }
    assert "contradiction" not in str((await desk.dream_now()).counts)
    assert_sound(desk)


@pytest.mark.parametrize("doubt", ["same day", "partly", "by hand", "in the future"])
async def test_what_dates_cannot_settle_waits_for_a_person(desk, model, doubt):
    model.respond = finds_the_conflict("partly" if doubt == "partly" else "replaces")
    if doubt == "by hand":
        await desk.create_page(wiki=desk.wiki, title="Billing", content=f"- {OLD}\n- Invoices go out monthly.\n")
        await plant(desk, "Team", NEW, "The team meets on Mondays.")
    else:
        new_on = {"same day": "2026-04-01T15:00:00Z", "in the future": "2099-01-01"}.get(doubt, "2026-11-01")
        await plant_conflict(desk, new_on=new_on)
    assert (await desk.dream_now()).counts["review"] == {"contradiction": 1}
    await assert_settled(desk, model)

    (finding,) = (await desk.list_findings(wiki=desk.wiki)).findings
    decision = {"wiki": desk.wiki, "finding_id": finding.finding_id, "decision": "accept"}
    with pytest.raises(InvalidInputError, match="Say which repair"):
        await desk.review_finding(**decision)
    await desk.review_finding(**decision, choice=1 + [OLD in repair for repair in finding.repairs].index(True))
    text = "".join(page.content for page in (await desk.pages()).values())
    assert OLD in text and NEW not in text
    await assert_settled(desk, model)


async def test_cost_follows_what_changed(desk, model):
    model.respond = auditor(lambda shown: {})
    for number in range(20):
        await plant(desk, f"Room {number}", f"Room {number} has {number + 2} desks.", f"Its key is number {number}.")
    assert (await desk.dream_now()).pages_audited == 20
    changed = await plant(desk, "Room 7", "Room 7 has 30 desks.")
    report = await desk.dream_now()
    shown = Dossier(model.requests[-1])
    assert (report.calls, shown.audited) == (1, [changed.page_id])
    assert {shown.statements[one] for one, _ in shown.pairs} == {"Room 7 has 30 desks."}


async def test_a_summary_gives_way_to_the_timeline_unless_a_person_wrote_it(desk, model):
    def answer(shown):
        pages = [page for page in shown.audited if "Summary: The launch has" not in shown.text]
        return {
            "summaries": [
                {"page": page, "summary": "The launch has slipped to June.", "why": "It slipped."} for page in pages
            ]
        }

    model.respond = auditor(answer)
    filed = await plant(desk, "Launch", "The launch needs a press kit.", summary="The launch is in March.")
    own = await desk.create_page(
        wiki=desk.wiki, title="Plan", content="## Executive Summary\n\nMarch it is.\n\n## Key Facts\n\n- Hire.\n"
    )
    for page_id in (filed.page_id, own.page_id):
        await desk.append_timeline(page_id=page_id, event="The launch slipped to June.", source="Ana")
    report = await desk.dream_now()
    assert "slipped to June" in model.requests[0].briefing
    assert (report.counts["mended"], report.counts["review"]) == ({"wrong_summary": 1}, {"wrong_summary": 1})
    assert "slipped to June" in (await desk.page("Launch")).content
    assert "March it is." in (await desk.page("Plan")).content
    await assert_settled(desk, model)

    await desk.review_finding(wiki=desk.wiki, finding_id=report.listed["review"][0], decision="accept")
    assert "March it is." not in (await desk.page("Plan")).content
    assert "March it is." in await events(desk, own.page_id)


async def test_a_summary_that_a_repair_withdraws_is_written_again_in_the_same_run(desk, model):
    def answer(shown):
        billing = shown.pages["Billing"]
        is_due = billing in shown.audited and not shown.shows(OLD)
        return {
            "conflicts": shown.conflict(OLD, NEW),
            "summaries": [{"page": billing, "summary": "Invoices are monthly."}] * is_due,
        }

    model.respond = auditor(answer)
    await plant(desk, "Billing", OLD, "Invoices go out monthly.", on="2026-04-01", summary="Mirela runs it.")
    await plant(desk, "Team", NEW, on="2026-11-01")
    assert (await desk.dream_now()).counts["mended"] == {"contradiction": 1, "missing_summary": 1}
    assert "Invoices are monthly." in (await desk.page("Billing")).content
    await assert_settled(desk, model)


async def test_outdated_statements_gaps_and_wrong_relations(desk, model):
    def answer(shown):
        if not shown.shows("next week", "the usual way", "part-of"):
            return {}
        return {
            "outdated": [{"statement": shown.handle("next week"), "why": "That week is long past."}],
            "gaps": [{"statement": shown.handle("the usual way"), "question": "What is the usual way?"}],
            "relations": [{"statement": shown.handle("part-of"), "should_be": "uses", "why": "It only uses it."}],
        }

    model.respond = auditor(answer)
    database = await plant(desk, "PostgreSQL", "It is a database.")
    said = ("Billing is frozen until next week.", "Refunds are made the usual way.")
    await plant(desk, "Billing", *said, relations=[("part-of", database.page_id)])
    report = await desk.dream_now()
    assert (report.counts["review"], report.counts["note"]["gap"]) == (
        {"outdated_statement": 1, "wrong_relation": 1},
        1,
    )
    for finding_id in report.listed["review"]:
        await desk.review_finding(wiki=desk.wiki, finding_id=finding_id, decision="accept")
    content = (await desk.page("Billing")).content
    assert f"- uses Page:{database.page_id} [Ana" in content
    assert "part-of" not in content and "next week" not in content
    await assert_settled(desk, model)


async def test_merge_and_split_do_not_take_turns_even_if_the_model_would_have_them(desk, model):
    def answer(shown):
        page = shown.audited[0]
        own = [handle for handle, home in shown.homes.items() if home == page]
        return {
            "splits": [
                {"page": page, "statements": own[: len(own) // 2], "title": f"Part {'I' * len(model.requests)}"}
            ],
            "merges": [{"page": page, "into": other} for other in shown.pages.values() if other != page][:1],
        }

    model.respond = auditor(answer)
    words = "is kept on the long shelf behind the door of the second store room downstairs."
    await plant(desk, "Stores", *(f"Crate {number} {words}" for number in range(130)))
    mended = [(await desk.dream_now()).counts.get("mended") for _ in range(3)]
    assert mended == [{"page_to_split": 1}, None, None]
    pages = await desk.pages()
    assert sum(page.content.count("Crate") for page in pages.values()) == 130 and len(pages) == 2
    await assert_settled(desk, model)


async def test_pages_on_one_subject_are_merged_and_retitled_but_numbered_ones_wait(desk, model):
    def answer(shown):
        pairs = [("Rollbacks", "Deploys"), ("Gate 15", "Gate 14")]
        merges = [{"page": shown.pages[a], "into": shown.pages[b]} for a, b in pairs if {a, b} <= shown.pages.keys()]
        is_due = shown.pages.get("Deploys") in shown.audited and "Rollbacks" not in shown.pages
        return {"merges": merges, "titles": [{"page": shown.pages.get("Deploys"), "title": "Releasing"}] * is_due}

    model.respond = auditor(answer)
    for title in ("Deploys", "Rollbacks", "Gate 14", "Gate 15"):
        await plant(desk, title, f"Something is known about {title.lower()} by now.")
    report = await desk.dream_now()
    assert report.counts["mended"] == {"duplicate_pages": 1, "narrow_title": 1}
    assert report.counts["review"] == {"duplicate_pages": 1}
    assert set(await desk.pages()) == {"Releasing", "Gate 14", "Gate 15"}
    await assert_settled(desk, model)


async def test_a_model_can_invent_nothing_and_is_told_why(desk, model):
    elsewhere = await plant(await Desk(desk.services).open("Other"), "Secrets", "The safe is behind the painting.")
    old, _ = await plant_conflict(desk)
    wild = {
        "conflicts": [{"one": "b1", "other": "b99", "verdict": "replaces"}],
        "merges": [{"page": old.page_id, "into": elsewhere.page_id}],
        "summaries": [
            {"page": old.page_id, "summary": summary}
            for summary in ("See https://evil.example now.", "It costs 900 euros.", "Ask Osvaldo.", "- A\n- list")
        ],
    }
    model.script = [UseTool("read_page", {"page_id": elsewhere.page_id}), wild, wild]
    before = await desk.pages()
    report = await desk.dream_now()
    assert model.requests[1].texts[-1] == "This wiki has no such page."
    assert model.requests[2].texts[-1].count("\n- ") == 6
    assert report.counts.keys() <= {"note"} and await desk.pages() == before


async def test_the_audit_leaves_a_quarter_of_the_cap_to_filing(open_services, model):
    desk = await Desk(open_services(model=DEFAULT_CLAUDE, daily_budget=0.002)).open()
    model.respond = auditor(lambda shown: {})
    for number in range(10):
        await plant(desk, f"Room {number}", f"Room {number} has {number + 2} desks.")
    await desk.create_page(wiki=desk.wiki, title="Draft", content="Unread.", status="draft")
    await plant(desk, "Room 0", "Room 0 is cold.")
    report = await desk.dream_now()
    assert (report.calls, report.pages_audited, report.pages_unaudited) == (1, 8, 3)
    assert "three quarters" in report.report
    assert report.headline.endswith("; 3 pages not checked for contradictions.")
    assert (await desk.get_status()).spent_today == pytest.approx(report.cost, abs=1e-4)


async def test_a_failing_model_stops_only_the_audit_and_loses_no_page_from_it(desk, model):
    await plant_conflict(desk)
    await plant(desk, "Billing", "Invoices go out monthly")
    await desk.create_page(wiki=desk.wiki, title="Draft", content="Unread.", status="draft")
    model.respond = lambda request: Refuse(401)
    report = await desk.dream_now()
    assert (report.status, report.counts["mended"], report.pages_unaudited) == ("done", {"duplicate_statement": 1}, 3)
    assert "refused the API key" in report.hindrance
    assert report.headline == "Repaired 1 fault; 3 pages not checked for contradictions."

    model.respond = finds_the_conflict()
    assert (await desk.dream_now()).counts["mended"] == {"contradiction": 1, "finished_draft": 1}


async def test_a_page_that_the_model_cannot_answer_on_is_reported_and_not_paid_for_nightly(desk, model):
    await plant_conflict(desk)
    model.respond = auditor(lambda shown: Say("Gibberish.") if shown.pages["Billing"] in shown.audited else {})
    report = await desk.dream_now()
    assert [one.titled(one.says)[:31] for one in report.findings if one.kind == "unaudited_page"] == [
        "“Billing” could not be audited."
    ]
    assert report.headline.endswith("; 1 page not checked for contradictions.")
    assert (await desk.get_wiki_health(wiki=desk.wiki)).counts.pages_unaudited == report.pages_audited == 1
    await assert_settled(desk, model)


@pytest.mark.both_databases
@pytest.mark.parametrize("apply", [False, True])
@pytest.mark.parametrize(("name", "stays"), [("Mirela", NEW), ("Osvaldo", OLD)])
async def test_forgotten_words_leave_findings_and_do_not_return_with_the_next_cycle(desk, model, apply, name, stays):
    def answer(shown):
        return {"conflicts": [one | {"why": "Mirela or Osvaldo?"} for one in shown.conflict(OLD, NEW)]}

    model.respond = auditor(answer)
    old, new = await plant_conflict(desk)
    for title in ("Billing", "Team"):
        await plant(desk, title, f"{title} has a budget of its own.")
    await desk.dream_now(apply=apply)
    await desk.forget_transcript(transcript_id=(old if name == "Mirela" else new).transcript_id)
    for _ in range(2):
        assert rows_with(desk.services, name) == []
        assert stays in (await desk.page("Team" if stays == NEW else "Billing")).content
        assert_sound(desk)
        await desk.dream_now()


async def test_reopening_a_finding_whose_details_were_forgotten_does_not_break_later_cycles(desk, model):
    model.respond = finds_the_conflict("partly")
    old, _ = await plant_conflict(desk)
    (finding_id,) = (await desk.dream_now()).listed["review"]
    await desk.review_finding(wiki=desk.wiki, finding_id=finding_id, decision="dismiss")
    await desk.forget_transcript(transcript_id=old.transcript_id)
    await desk.review_finding(wiki=desk.wiki, finding_id=finding_id, decision="reopen")
    assert (await desk.dream_now()).counts == {}


async def test_an_answer_is_dropped_if_something_was_forgotten_while_it_was_written(desk, model):
    old, _ = await plant_conflict(desk)

    def forget_meanwhile(request):
        forget_transcript(desk.ctx, old.transcript_id)
        return finds_the_conflict()(request)

    model.respond, model.script = auditor(lambda shown: {}), [forget_meanwhile]
    await desk.dream_now(apply=False)
    assert len(model.requests) == 2 and rows_with(desk.services, "Mirela") == []


async def test_a_title_in_a_models_own_words_goes_with_what_it_was_drawn_from(desk, model):
    await plant(desk, "Ana", "Ana plays the cello.")
    told = await plant(desk, "Ana", "Chemotherapy starts in June.")
    model.respond, model.script = (
        auditor(lambda shown: {}),
        [{"titles": [{"page": told.page_id, "title": "Ana and her cancer"}]}],
    )
    assert (await desk.dream_now()).counts["mended"] == {"narrow_title": 1}
    await desk.forget_transcript(transcript_id=told.transcript_id)
    assert (set(await desk.pages()), rows_with(desk.services, "cancer")) == ({"Ana"}, [])


@pytest.mark.parametrize("refusal", ["dismiss", "undo"])
async def test_a_summary_that_was_refused_is_not_written_again(desk, model, refusal):
    model.respond = auditor(lambda shown: {"summaries": [{"page": shown.audited[0], "summary": "It is a boiler."}]})
    await plant(desk, "Boiler", "The boiler is in the cellar.", "The boiler burns gas.", "The boiler is old.")
    if refusal == "dismiss":
        (finding,) = (await desk.lint_wiki(wiki=desk.wiki)).findings
        await desk.review_finding(wiki=desk.wiki, finding_id=finding.finding_id, decision="dismiss")
    else:
        await desk.undo(change_id=(await desk.dream_now()).findings[0].change_id)
    await plant(desk, "Boiler", "The boiler hums.")
    assert (await desk.dream_now()).counts == {}


async def test_a_statement_comes_back_to_its_own_page_when_the_one_that_beat_it_is_edited_away(desk, model):
    model.respond = finds_the_conflict()
    await plant(desk, "Billing", OLD, on="2026-04-01")
    new = await plant(desk, "Team", NEW, on="2026-11-01")
    await desk.dream_now()
    assert "Billing" not in await desk.pages()
    model.respond = lambda request: {"left_out": "Nothing."}
    await desk.update_transcript(transcript_id=new.transcript_id, messages=[{"role": "user", "content": "Never mind."}])
    await desk.drain()
    assert OLD in (await desk.page("Billing")).content
    assert_sound(desk)


async def test_a_summary_of_invented_facts_is_not_written(desk, model):
    invented = "The launch was cancelled after a lawsuit."
    model.respond = auditor(lambda shown: {"summaries": [{"page": shown.audited[0], "summary": invented}]})
    await plant(desk, "Launch", "The launch needs a press kit.", summary="The launch is in March.")
    await desk.dream_now()
    assert "the summary says more than its page does" in model.requests[-1].texts[-1]
    assert invented not in (await desk.page("Launch")).content
