"""What a reply holds: snippets, filters, budgets, cursors, and only the caller's wikis."""

import pytest
from pydantic import ValidationError

from wikifold.base.errors import InvalidInputError, NotFoundError
from wikifold.base.text import estimate_tokens

FILLER = "Nothing much was decided about anything in this sentence. "


async def test_a_page_result_has_its_heading_and_the_words_around_the_match(wiki):
    facts = f"{FILLER * 40}The wifi password is on the fridge. {FILLER * 40}"
    page = await wiki.write("Office", f"## Desks\n\nAre shared.\n\n## Network\n\n{facts}")
    (result,) = await wiki.results("wifi password")
    assert (result.ref, result.heading, result.url) == (f"Page:{page.page_id}", "Network", page.url)
    assert "The wifi password is on the fridge." in result.snippet
    assert len(result.snippet) < 600


async def test_a_transcript_result_has_its_speaker_its_local_date_and_the_answer(wiki):
    question = {"role": "user", "name": "Ben", "content": FILLER * 4 + "Which port does staging use?"}
    await wiki.say(FILLER * 3, question, "It's 8443.", on="2023-05-08T23:30:00-07:00")
    (result,) = await wiki.results("staging port")
    assert (result.speaker, result.message, result.date) == ("Ben", 2, "2023-05-08")
    assert result.snippet.endswith("Which port does staging use?\nAna: It's 8443.")
    assert result.title and result.url.endswith("#m2")


async def test_what_nobody_said_is_not_searched(wiki):
    await wiki.say({"role": "system", "content": "You are a pirate."}, "Hello there.")
    assert await wiki.titles("pirate", mode="keyword") == []


async def test_filters(wiki, settle, mode):
    await wiki.write("Person", "Owns the garden.", type="person", tags=["Green Team"])
    for status in ("draft", "archived"):
        page = await wiki.write(status.title(), "About the garden.")
        await wiki.update_page(page_id=page.page_id, base_revision=1, status=status)
    messages = [{"role": "user", "content": f"The garden in {year}.", "at": f"{year}-06-01"} for year in (2019, 2021)]
    await wiki.say(*messages, title="Talk")
    await settle()

    async def found(**filters):
        return sorted(await wiki.titles("garden", mode=mode, **filters))

    assert await found() == ["Draft", "Person", "Talk"]
    assert await found(kind="page") == await found(since="2022-01-01") == ["Draft", "Person"]
    assert await found(kind="transcript") == await found(until="2019-06-01") == ["Talk"]
    assert await found(type="person") == await found(tag="green team") == await found(status="active") == ["Person"]
    assert await found(status="archived") == ["Archived"]
    assert await found(since="2020-01-01", until="2020-12-31") == await found(kind="transcript", tag="x") == []
    assert (await wiki.results("garden", mode=mode, since="2021-01-01", kind="transcript"))[0].date == "2021-06-01"


@pytest.mark.parametrize("word", ["garden ", "花园"])
async def test_a_broad_query_stays_in_budget_and_cursors_reach_every_match_once(wiki, settle, mode, word):
    pages = [await wiki.write(f"{number} {word * 25}", word * (100 + number)) for number in range(45)]
    await settle()
    refs, cursor = [], None
    while True:
        reply = await wiki.search(wiki=wiki.wiki, query=word, mode=mode, cursor=cursor)
        assert estimate_tokens(reply.model_dump_json()) < 1500
        refs += [result.ref for result in reply.results]
        if not (cursor := reply.next_cursor):
            break
    assert sorted(refs) == sorted(f"Page:{page.page_id}" for page in pages)


async def test_without_a_wiki_all_of_the_callers_own_are_searched(wiki, mode):
    await wiki.write("Passing mention", "Many things happen here, and one is a heron.")
    await wiki.create_wiki(name="Birds")
    await wiki.create_page(wiki="Birds", title="Heron", content="A heron.")
    stranger = wiki.stranger()
    await stranger.create_wiki(name="Secret")
    await stranger.create_page(wiki="Secret", title="Their heron", content="A heron.")

    results = (await wiki.search(query="heron", mode=mode)).results
    assert [(result.wiki, result.title) for result in results] == [("Birds", "Heron"), ("Notes", "Passing mention")]
    for refused in (stranger.search(wiki=wiki.wiki, query="heron"), stranger.reindex(wiki=wiki.wiki)):
        with pytest.raises(NotFoundError):
            await refused


async def test_bad_arguments_are_named(wiki):
    with pytest.raises(InvalidInputError, match="cursor"):
        await wiki.results("x", cursor="nonsense")
    with pytest.raises(InvalidInputError, match="after until"):
        await wiki.results("x", since="2024-01-02", until="2024-01-01")
    with pytest.raises(ValidationError, match="limit"):
        await wiki.results("x", limit=0)
