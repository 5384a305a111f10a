"""A statement answers to its source, from the planner's answer to the page and the receipt."""

import pytest

from tests.support.plans import add, read_briefing, source, supersede
from wikifold.base.errors import InvalidInputError
from wikifold.features.health.integrity import check_integrity
from wikifold.store.tables import Derivation, Evidence, Statement, Transcript

NOTES = [{"page": "new1", "title": "Notes"}]
ALLERGY, DOSE = "Mia is allergic to peanuts.", "Mia takes 5 mg of cetirizine."
GUESS = {"role": "assistant", "content": "My guess is that the cache caused the outage."}
SLIPS = [
    ("Mia is not allergic to peanuts.", "Mia is allergic to peanuts.", "allergic to peanuts"),
    ("Mia takes 5 mg of cetirizine.", "Mia takes 50 mg of cetirizine.", "5 mg of cetirizine"),
    ("The budget is twenty five k.", "The budget is $250k.", "twenty five k"),
    ("The release is run by Priya.", "The release is run by Tom.", "release is run"),
    ("This is a lovely morning.", "The company will be sold to a rival.", "is a"),
    (GUESS, "The team confirmed that the cache caused the outage.", "the cache caused the outage"),
]


def always(model, make):
    """Has the model give the same plan however often it is corrected."""
    model.respond = lambda request: {"left_out": "Nothing."} | make(read_briefing(request.briefing))


def current(desk):
    return sorted(statement.text for statement in desk.rows(Statement, Statement.state == "current"))


def unverified(desk):
    report = check_integrity(desk.services.database)
    assert report.breaches == []
    return report.unverified


@pytest.mark.parametrize(("said", "slip", "quote"), SLIPS)
async def test_a_slip_goes_back_and_is_then_filed_as_its_sources_sentence(desk, model, said, slip, quote):
    always(model, lambda _: {"pages": NOTES, "add": [add("new1", slip, quote=quote)]})
    receipt = (await desk.file(said)).receipt
    assert current(desk) == [f"Assistant: “{GUESS['content']}”" if said is GUESS else f"Ana: “{said}”"]
    assert (receipt.outcome, receipt.added, receipt.quoted, receipt.usage.calls) == ("filed", 1, 1, 3)
    (entry,) = receipt.left_out
    assert (entry.text, entry.retry_from) == (slip, None)
    assert "own sentence was filed instead" in entry.reason
    assert unverified(desk) == []


async def test_of_a_models_answers_the_one_with_fewest_faults_is_filed(desk, model):
    right = [add("new1", ALLERGY), add("new1", DOSE)]
    wrong = [
        add("new1", "Mia is not allergic to peanuts.", quote=ALLERGY),
        add("new1", DOSE.replace("5", "50"), quote=DOSE),
    ]
    model.script = [{"pages": NOTES, "add": adds} for adds in (wrong, [right[0], wrong[1]], wrong)]
    await desk.file(f"{ALLERGY} {DOSE}")
    assert current(desk) == [f"Ana: “{DOSE}”", ALLERGY]


async def test_a_caller_is_refused_twice_and_then_its_source_is_quoted(local_desk):
    task = await local_desk.extract_session(wiki="Notes", messages=[{"role": "user", "name": "Ana", "content": DOSE}])
    plan = {"pages": NOTES, "add": [add("new1", DOSE.replace("5", "50"), quote=DOSE)]}
    for _ in range(2):
        with pytest.raises(InvalidInputError, match=r"add\[0\].*50"):
            await local_desk.apply_plan(transcript_id=task.transcript_id, plan=plan)
    done = await local_desk.apply_plan(transcript_id=task.transcript_id, plan=plan)
    assert (done.status, done.receipt.quoted, current(local_desk)) == ("ingested", 1, [f"Ana: “{DOSE}”"])


async def test_a_caller_whose_plans_keep_failing_cannot_keep_the_librarian_off(local_desk):
    task = await local_desk.extract_session(wiki="Notes", messages=[{"role": "user", "content": DOSE}])
    deadlines = []
    for _ in range(4):
        with pytest.raises(InvalidInputError, match="left_out does not say why"):
            await local_desk.apply_plan(transcript_id=task.transcript_id, plan={})
        deadlines.append(local_desk.rows(Transcript)[0].reserved_until)
    assert deadlines[1] == deadlines[2] == deadlines[3]


@pytest.mark.parametrize(
    ("message", "quote"),
    [(1, ALLERGY), (9, ALLERGY), (2, "Mia has a peanut allergy"), (9, "a peanut allergy"), (1, "Good morning")],
)
async def test_code_finds_the_source_when_only_the_pointer_is_wrong(desk, model, message, quote):
    model.script = [{"pages": NOTES, "add": [add("new1", ALLERGY, message, quote)]}]
    receipt = (await desk.file("Good morning, all!", f"One more thing. {ALLERGY}")).receipt
    assert (receipt.usage.calls, receipt.left_out, current(desk)) == (1, [], [ALLERGY])
    assert [(item.message, item.quote) for item in desk.rows(Evidence)] == [(2, ALLERGY)]


async def test_a_correction_is_not_passed_over_for_the_message_that_it_corrects(desk, model):
    always(model, lambda _: {"pages": NOTES, "add": [add("new1", DOSE, 6, "Mia takes 10 mg")]})
    await desk.file(DOSE, "Okay.", "Right.", "Hold on.", "Let me look.", "Mia takes 10 mg of cetirizine.")
    assert current(desk) == ["Ana: “Mia takes 10 mg of cetirizine.”"]


async def test_a_name_may_come_from_just_before_also_in_an_earlier_window(desk, model):
    opening = ["I spoke with Priya Nair about the job."]
    model.script = [{"left_out": "Nothing yet."}]
    await desk.file(*opening, external_id="chat")
    text = "The new job starts in Lisbon for Priya Nair."
    model.script = [{"pages": NOTES, "add": [add("new1", text, 2, "starts in Lisbon")]}]
    await desk.file(*opening, "Her new job starts in Lisbon.", external_id="chat")
    assert (current(desk), unverified(desk)) == ([text], [])


async def test_a_planner_cannot_bring_in_a_name_by_making_it_a_title(desk, model):
    slip = add("new1", "The release is run by Contoso.", quote="release is run")
    always(model, lambda _: {"pages": [{"page": "new1", "title": "Contoso"}], "add": [slip]})
    assert (await desk.file("The release is run by Priya.")).receipt.quoted == 1


@pytest.fixture
async def filed(desk):
    await desk.file(f"{ALLERGY} {DOSE}", on="2026-03-01")


async def test_a_purchase_does_not_supersede_an_allergy(desk, model, filed):
    bicycle = "Tom bought a red bicycle."
    always(model, lambda briefed: {"supersede": [supersede(briefed.handle("allergic"), bicycle)]})
    receipt = (await desk.file(bicycle, on="2026-04-01")).receipt
    assert (receipt.superseded, receipt.disputed, current(desk)) == (0, 1, [ALLERGY, DOSE, bicycle])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The door is red.", "The door is dark blue."),
        (
            "Ana is on call this week.",
            "Ben is on call this week.",
        ),
    ],
)
async def test_a_new_value_supersedes_the_old(desk, model, old, new):
    await desk.file(old, on="2026-03-01")
    always(model, lambda _: {"supersede": [supersede("b1", new)]})
    await desk.file(new, on="2026-04-01")
    assert current(desk) == [new]


async def test_a_purchase_does_not_supersede_a_persons_rule(desk, model):
    await desk.create_page(wiki="Notes", title="Notes", content="Never deploy on Fridays.")
    always(model, lambda briefed: {"supersede": [supersede(briefed.handle("deploy"), "Tom bought a bicycle.")]})
    await desk.file("Tom bought a bicycle.", "Deploy notes follow.")
    assert "Never deploy on Fridays." in (await desk.page()).content


async def test_an_unverified_replacement_supersedes_nothing(desk, model, filed):
    said = "Mia takes 10 mg of cetirizine."
    always(model, lambda b: {"supersede": [supersede(b.handle("5 mg"), said.replace("10", "100"), quote=said)]})
    receipt = (await desk.file(said, on="2026-04-01")).receipt
    assert (receipt.disputed, receipt.quoted, current(desk)) == (1, 1, [f"Ana: “{said}”", ALLERGY, DOSE])


async def test_an_invented_as_of_date_settles_nothing(desk, model, filed):
    said = "Mia takes 10 mg of cetirizine."
    always(model, lambda b: {"supersede": [supersede(b.handle("5 mg"), said) | {"as_of": "2019-05-04"}]})
    receipt = (await desk.file(said, on="2026-04-01")).receipt
    assert (receipt.disputed, current(desk)) == (1, [ALLERGY, said, DOSE])
    assert not any(item.as_of for item in desk.rows(Evidence))


@pytest.mark.parametrize(
    ("said", "confirmed"),
    [(ALLERGY, 1), ("Mia is not allergic to peanuts.", 0), ("Tom bought a red bicycle.", 0)],
)
async def test_a_confirmation_must_say_the_same(desk, model, filed, said, confirmed):
    always(model, lambda b: {"confirm": [{"statement": b.handle("allergic"), "sources": source(1, said)}]})
    receipt = (await desk.file(said, on="2026-04-01")).receipt
    assert (receipt.confirmed, receipt.quoted) == (confirmed, 1 - confirmed)
    (allergy,) = desk.rows(Statement, Statement.text == ALLERGY)
    assert (allergy.state, allergy.said_at.month) == ("current", 4 if confirmed else 3)
    assert ALLERGY not in str(receipt.left_out)


def opening(**details):
    task = {"page": "new1", "text": "Renew the certificate.", "sources": source(1, "renew the certificate")}
    return {"pages": NOTES, "open": [task | details]}


@pytest.mark.parametrize(
    ("owner", "due", "details"),
    [
        ("Ana", "2026-03-06", "(owner: Ana; due: 2026-03-06)"),
        ("Tom", "2026-03-06", "(due: 2026-03-06)"),
        ("Ana", "2026-03-19", "(owner: Ana)"),
    ],
)
async def test_a_task_keeps_only_an_owner_and_a_date_that_were_said(desk, model, owner, due, details):
    always(model, lambda _: opening(owner=owner, due=due))
    receipt = (await desk.file("I will renew the certificate by Friday.", on="2026-03-03")).receipt
    assert current(desk) == [f"[ ] Renew the certificate. {details}"]
    assert (len(receipt.left_out), unverified(desk)) == (";" not in details, [])


@pytest.mark.parametrize(
    ("talk", "closed"),
    [(["Is the certificate renewed?", "Yes, all done."], 1), (["Anyone for lunch?", "Yes, all done."], 0)],
)
async def test_a_task_is_closed_only_by_talk_of_it(desk, model, talk, closed):
    model.script = [opening()]
    await desk.file("I will renew the certificate.", on="2026-03-03")
    always(model, lambda _: {"close": [{"statement": "b1", "sources": source(2, "all done")}]})
    receipt = (await desk.file(*talk, on="2026-03-09", title="Certificate")).receipt
    assert (receipt.closed, receipt.error, unverified(desk)) == (closed, None, [])


@pytest.mark.parametrize(("message", "related"), [(1, True), (6, False)])
async def test_a_relation_needs_a_source_about_both_pages(desk, model, message, related):
    talk = ["Billing runs on Postgres.", "Okay.", "Right.", "Fine.", "Good.", "Anyone for lunch?"]
    pages = [{"page": "new1", "title": "Billing"}, {"page": "new2", "title": "Postgres"}]
    relate = {"page": "new1", "relation": "uses", "target": "new2", "sources": source(message, talk[message - 1])}
    always(model, lambda _: {"pages": pages, "add": [add("new1", talk[0]), add("new2", talk[0])], "relate": [relate]})
    await desk.file(*talk)
    assert ("uses Page:" in (await desk.page("Billing")).content) is related
    assert unverified(desk) == []


@pytest.mark.parametrize(
    ("summary", "is_kept"),
    [("Mia is allergic to peanuts.", True), ("Mia was admitted to Mercy Hospital with a broken leg.", False)],
)
async def test_a_summary_answers_to_its_pages_statements(desk, model, summary, is_kept):
    pages = [NOTES[0] | {"summary": summary}]
    always(model, lambda _: {"pages": pages, "add": [add("new1", ALLERGY), add("new1", DOSE)]})
    receipt = (await desk.file(f"{ALLERGY} {DOSE}")).receipt
    assert (receipt.added, "Executive Summary" in (await desk.page()).content) == (2, is_kept)
    rests_on = [row.rests_on for row in desk.rows(Derivation, Derivation.kind == "summary")]
    assert rests_on == [[desk.rows(Statement, Statement.text == ALLERGY)[0].text_hash]] * is_kept


@pytest.mark.parametrize(("verb", "is_kept"), [("is", True), ("is not", False)])
async def test_a_paragraph_may_not_reverse_its_statements(desk, model, filed, verb, is_kept):
    paragraph = f"Mia {verb} allergic to peanuts and takes 5 mg of cetirizine."
    always(model, lambda _: {"consolidate": [{"statements": ["b1", "b2"], "text": paragraph}]})
    await desk.file("Let us talk about Mia and her peanuts.")
    assert (paragraph in (await desk.page()).content) is is_kept


@pytest.mark.parametrize("kind", ["idea", "rule", "decision"])
async def test_an_idea_that_is_filed_as_a_quote_is_still_an_idea(desk, model, kind):
    said = "We could give Mia 5 mg."
    always(model, lambda _: {"pages": NOTES, "add": [add("new1", "Mia gets 50 mg.", quote=said) | {"kind": kind}]})
    await desk.file(said)
    assert [row.kind for row in desk.rows(Statement)] == ["idea" if kind == "idea" else "fact"]


@pytest.mark.parametrize(
    ("kept", "said"),
    [
        ("Tom found canvas awnings cheap to clean.", "The kiosk gets a canvas awning, then."),
        ("Shutters would be cost prohibitive.", "The kiosk gets a canvas awning, at a cost of little."),
    ],
)
async def test_a_replacement_may_keep_a_sentence_that_still_holds(desk, model, kept, said):
    old = f"The kiosk could get a canvas awning. {kept}"
    model.script = [{"pages": NOTES, "add": [add("new1", old)]}]
    await desk.file(old, on="2026-03-01")
    new = f"The kiosk gets a canvas awning. {kept}"
    always(model, lambda _: {"supersede": [supersede("b1", new, 2, said)]})
    receipt = (await desk.file({"role": "user", "name": "Tom", "content": "So?"}, said, on="2026-04-01")).receipt
    assert (current(desk), receipt.left_out, unverified(desk)) == ([new], [], [])


async def test_the_words_behind_a_reversal_go_to_the_planner_and_not_into_the_receipt(local_desk):
    task = await local_desk.extract_session(wiki="Notes", messages=[{"role": "user", "content": "We never bake rye."}])
    plan = {"pages": NOTES, "add": [add("new1", "The team bakes rye.", quote="never bake rye")]}
    for _ in range(2):
        with pytest.raises(InvalidInputError, match="“never” in “We never bake rye”"):
            await local_desk.apply_plan(transcript_id=task.transcript_id, plan=plan)
    done = await local_desk.apply_plan(transcript_id=task.transcript_id, plan=plan)
    assert "never" not in str(done.receipt.left_out)
