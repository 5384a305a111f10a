"""A message that words were erased from loses them again wherever it is sent word for word."""

import pytest

from tests.support.traces import rows_with

NAME = "Fenwicke Oduya"
SAID = f"Our landlord is {NAME} and the rent is 900 euros."
REPLY = {"role": "assistant", "content": f"Noted, the rent goes to {NAME}."}


@pytest.mark.parametrize("into", ["new", "other"])
@pytest.mark.parametrize(
    "copy", [[SAID, "The boiler is old."], ["Hello again.", SAID], [REPLY], [f"{SAID} It is due."]]
)
@pytest.mark.parametrize("speaker", ["Ana", "Ben"])
async def test_it_is_erased_in_any_conversation(desk, into, copy, speaker):
    await desk.file(SAID, REPLY, external_id="first")
    await desk.forget_text(wiki=desk.wiki, text=NAME)
    await desk.file("The gate is green.", external_id="other")
    await desk.file(*copy, external_id=into, name=speaker)
    assert rows_with(desk.services, NAME) == []


async def test_fresh_words_beside_it_are_stored(desk):
    await desk.file(SAID, REPLY, external_id="first")
    await desk.forget_text(wiki=desk.wiki, text=NAME)
    fresh = f"{NAME} has mended the boiler."
    again = await desk.file(SAID, fresh, external_id="second")
    assert [NAME in message.content for message in again.messages] == [False, True]
