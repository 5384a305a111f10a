"""Dates that are partial, wrong, or taken back."""

import re

import pytest

from tests.support.invariants import assert_sound
from tests.support.plans import supersede
from wikifold.base.clock import day, now
from wikifold.base.errors import ConflictError

NEVER_MIND = [{"role": "user", "content": "Sorry, wrong chat."}]


async def name_owner(desk, model, name, *earlier, **options):
    text = f"The owner is {name}."
    model.script = [{"supersede": [supersede("b1", text, len(earlier) + 1)]}] if await desk.pages() else []
    return await desk.file(*earlier, text, **options)


async def owner(desk):
    assert_sound(desk)
    (name,) = re.findall(r"owner is (\w+)", (await desk.page()).content)
    return name


async def rewind(desk, model, transcript):
    model.script = [{"left_out": "Nothing."}]
    await desk.update_transcript(transcript_id=transcript.transcript_id, messages=NEVER_MIND)
    await desk.drain()


@pytest.mark.parametrize(("first", "second"), [(None, day(now())), ("2072-01-01", None)])
async def test_a_correction_wins_over_a_time_of_the_same_day_and_over_a_mistyped_year(desk, model, first, second):
    await name_owner(desk, model, "Ana", on=first)
    await name_owner(desk, model, "Tom", on=second)
    assert await owner(desk) == "Tom"


async def test_turns_added_to_an_old_conversation_without_a_date_were_said_just_now(desk, model):
    await name_owner(desk, model, "Ana", on="2026-01-01", external_id="chat")
    await name_owner(desk, model, "Tom", on="2026-02-01")
    await name_owner(desk, model, "Eva", "The owner is Ana.", external_id="chat")
    assert await owner(desk) == "Eva"


async def test_when_the_superseding_message_is_rewound_the_earlier_statement_returns(desk, model):
    await name_owner(desk, model, "Ana", on="2026-01-01")
    await rewind(desk, model, await name_owner(desk, model, "Tom", on="2026-02-01"))
    assert await owner(desk) == "Ana"


async def test_a_confirmation_that_is_taken_back_takes_its_date_along(desk, model):
    await name_owner(desk, model, "Ana", on="2026-01-01")
    confirmation = await name_owner(desk, model, "Ana", on="2026-06-01")
    confirming = (await desk.get_history(wiki="Notes")).changes[0]
    await name_owner(desk, model, "Tom", on="2026-03-01")
    with pytest.raises(ConflictError, match=(await desk.get_history(wiki="Notes")).changes[0].change_id):
        await desk.undo(change_id=confirming.change_id)
    await rewind(desk, model, confirmation)
    assert await owner(desk) == "Tom"
