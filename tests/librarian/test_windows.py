import re

import pytest

from tests.support.anthropic_stand_in import Refuse, Say
from tests.support.desk import Desk
from tests.support.plans import read_briefing
from wikifold.base.settings import DEFAULT_CLAUDE
from wikifold.base.text import estimate_tokens
from wikifold.librarian.briefing.windows import cut_window
from wikifold.store.tables import Statement, Transcript

SENTENCE = "Sentence {} has a handful of ordinary words in it. "


def windows(desk, tokens):
    (transcript,) = desk.rows(Transcript)
    with desk.services.database.reading() as session:
        while True:
            cut = cut_window(session, transcript, tokens)
            yield cut
            if cut.is_last:
                return
            transcript.next_number, transcript.next_offset = cut.end.number, cut.end.offset


@pytest.mark.parametrize(
    "messages",
    [
        [SENTENCE.format(number) * 20 for number in range(2_000)],
        ["Short.", "".join(SENTENCE.format(number) for number in range(40_000)), "", "Short again."],
        ["x" * 100_000],
        ["没有空格的很长的一段话。" * 5_000],
    ],
    ids=["500,000 tokens", "one huge message", "no breaks", "Chinese"],
)
async def test_windows_cover_every_word_once_and_stay_in_budget(desk, messages):
    await desk.say(*messages)
    seen = [""] * len(messages)
    for cut in windows(desk, 6_000):
        assert cut.tokens <= 6_100
        for message in cut.messages:
            seen[message.number - 1] += message.content
    assert seen == messages


async def test_a_long_message_is_cut_between_sentences_and_outside_fences(desk):
    fence = "\n```\n" + "a_line_of = code()\n" * 25 + "```\n"
    await desk.say("".join(SENTENCE.format(number) * 9 + fence for number in range(30)))
    for cut in windows(desk, 500):
        assert cut.text.count("```") % 2 == 0
        assert cut.text.endswith((". ", "\n"))


async def test_each_window_is_committed_and_a_retry_goes_on_from_the_one_that_failed(open_services, model):
    desk = await Desk(open_services(model=DEFAULT_CLAUDE, context_tokens=6_000)).open()
    honest = model.respond
    model.respond = lambda request: Refuse(400, "Something is wrong.") if desk.rows(Statement) else honest(request)
    transcript = await desk.file(*(SENTENCE.format(number) for number in range(60)))
    assert transcript.status == "failed"
    assert 0 < transcript.receipt.added < 60

    filed = read_briefing(model.requests[-2].briefing).messages
    model.respond, model.requests = honest, []
    await desk.retry_transcripts(wiki="Notes")
    await desk.drain()
    assert (await desk.get_transcript(transcript_id=transcript.transcript_id)).receipt.added == 60
    assert len(desk.rows(Statement)) == 60
    assert not any(filed.keys() & read_briefing(request.briefing).messages.keys() for request in model.requests)


@pytest.mark.parametrize(
    "overflow", [Refuse(400, "prompt is too long: 9 tokens > 8 maximum"), Say('{"add": [', "max_tokens")]
)
async def test_a_window_that_overflows_the_model_is_halved(desk, model, overflow):
    honest = model.respond
    model.respond = lambda request: overflow if len(read_briefing(request.briefing).messages) > 40 else honest(request)
    transcript = await desk.file(*(SENTENCE.format(number) for number in range(100)))
    assert (transcript.status, transcript.receipt.added) == ("ingested", 100)


async def test_the_briefing_stays_in_budget_and_still_shows_what_the_talk_bears_on(desk, model):
    for page in range(80):
        facts = "".join(
            f"- Crate {page}x{number} holds spare parts for the workshop machines.\n"
            for number in range(3 if page else 900)
        )
        await desk.create_page(
            wiki="Notes",
            title=f"Workshop crates {page}",
            content=facts + ("" if page else "- The lathe key is with Ana.\n"),
        )
    model.respond = {"left_out": "Nothing."}
    await desk.file("The lathe key for the workshop is with Tom now.")
    briefing = model.requests[0].briefing
    assert estimate_tokens(briefing) < 4_200
    assert "The lathe key is with Ana." in briefing
    assert re.search(r"\(\d+ more, ", briefing)
    assert 'listed="some"' in briefing


async def test_the_description_and_guide_reach_the_planner_and_the_prompt_is_cached(desk, model):
    await desk.describe_wiki(wiki="Notes", description="About the house.", guide="Never keep prices.")
    await desk.file("The gate is green.")
    usage = (await desk.file("The door is red.")).receipt.usage
    assert model.requests[1].briefing.startswith(
        '<wiki name="Notes">\nAbout the house.\n</wiki>\n\n<guide>\nNever keep'
    )
    assert usage.cached_tokens > 0.8 * usage.input_tokens
    assert model.requests[1].usage["cache_creation_input_tokens"] == 0
