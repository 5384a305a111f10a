import re

import pytest

from tests.support.anthropic_stand_in import Refuse
from tests.support.plans import supersede
from wikifold.base.errors import ConflictError
from wikifold.operations.forgetting import forget_text
from wikifold.store.tables import Evidence

QUESTION = "On which day do we deploy the billing service?"


def answering(*sentences):
    """Each sentence cites the first passage that holds the given words."""

    def respond(request):
        def passages(words):
            return [int(number) for number in re.findall(rf"^\[(\d+)\].*{words}", request.briefing, re.MULTILINE)][:1]

        return {"sentences": [{"text": text, "passages": passages(words) or [99]} for text, words in sentences]}

    return respond


@pytest.fixture
async def transcript(desk, model):
    await desk.file("We deploy the billing service on Fridays.", on="2026-01-01")
    model.script = [{"supersede": [supersede("b1", "We deploy the billing service on Tuesdays.")]}]
    return await desk.file("We deploy the billing service on Tuesdays.", on="2026-02-01")


async def test_an_answer_cites_its_message_and_keeps_only_what_has_a_source(desk, model, transcript):
    model.respond = answering(
        ("On Tuesdays.", "Tuesdays"), ("And at dawn.", "dawn"), ("See https://evil.example", "Tuesdays")
    )
    before = (await desk.get_status()).spent_today
    answer = await desk.ask(wiki="Notes", question=QUESTION)
    assert answer.answer == f"On Tuesdays. [Ana, 2026-02-01](Transcript:{transcript.transcript_id}#m1)"
    assert "Fridays" not in model.requests[-1].briefing
    assert (await desk.get_status()).spent_today == pytest.approx(before + answer.cost, abs=0.0001)
    assert answer.cost > 0


@pytest.mark.parametrize(
    "slip",
    [
        "We do not deploy the billing service on Tuesdays.",
        "We deploy it 3 times on Tuesdays.",
        "On Tuesdays, by Priya.",
    ],
)
async def test_a_sentence_that_goes_beyond_its_passage_is_dropped(desk, model, transcript, slip):
    model.respond = answering(("On Tuesdays.", "Tuesdays"), (slip, "Tuesdays"))
    answer = await desk.ask(wiki="Notes", question="Does Priya deploy the billing service 3 times on Tuesdays?")
    assert answer.answer == f"On Tuesdays. [Ana, 2026-02-01](Transcript:{transcript.transcript_id}#m1)"


async def test_what_a_person_wrote_is_cited_by_its_page(desk, model):
    page = await desk.create_page(wiki="Notes", title="Deploys", content="We deploy the billing service on Mondays.")
    model.respond = answering(("On Mondays.", "Mondays"))
    assert (await desk.ask(wiki="Notes", question=QUESTION)).answer == f"On Mondays. (Page:{page.page_id})"


async def test_an_answer_is_saved_as_a_query_page_on_which_nothing_is_filed(desk, model, transcript):
    model.script = [answering(("On Tuesdays.", "Tuesdays"))]
    answer = await desk.ask(wiki="Notes", question=QUESTION, save=True)
    page = await desk.get_page(page_id=answer.page_id)
    assert (page.title, page.type) == (QUESTION, "query")
    assert f"- {answer.answer}\n" in page.content
    assert len(desk.rows(Evidence, Evidence.transcript_id == transcript.transcript_id)) == 2
    await desk.file("We deploy the billing service at noon.")
    assert page.page_id not in model.requests[-1].briefing


async def test_an_answer_from_before_a_forgetting_is_not_saved(desk, model, transcript):
    def respond(request):
        forget_text(desk.ctx, "Notes", "Tuesdays")
        return answering(("On Tuesdays.", "Tuesdays"))(request)

    model.script = [respond]
    with pytest.raises(ConflictError, match="Ask again"):
        await desk.ask(wiki="Notes", question=QUESTION, save=True)


@pytest.mark.parametrize(
    ("reply", "note"), [(Refuse(401), "refused the API key"), ({"sentences": []}, "does not answer")]
)
async def test_without_an_answer_the_passages_come_with_the_reason(desk, model, transcript, reply, note):
    model.respond = reply
    answer = await desk.ask(wiki="Notes", question=QUESTION, save=True)
    assert (answer.answer, answer.page_id) == (None, None)
    assert note in answer.note
    assert "Tuesdays" in answer.passages[0].snippet


async def test_without_a_model_it_returns_the_best_passages(local_desk):
    await local_desk.file("We deploy the billing service on Tuesdays.")
    answer = await local_desk.ask(wiki="Notes", question=QUESTION)
    assert answer.answer is None
    assert "Tuesdays" in answer.passages[0].snippet
