"""Filing again, without a model, what was only quoted."""

from tests.support.invariants import assert_sound
from tests.support.traces import rows_with
from wikifold.librarian.planners.local import thresholds

RENT, NEW_RENT = "The office rent is 900 euros a month.", "The office rent went up to 950 euros a month."
CHAT = "Apologies, my tram was terribly slow."


async def refile(wiki):
    await wiki.desk.refile(wiki=wiki.desk.wiki)
    await wiki.desk.drain()
    assert_sound(wiki.desk)


async def file_everything(wiki, monkeypatch, *talk, **options):
    """As a less choosy librarian did."""
    with monkeypatch.context() as patch:
        patch.setattr(thresholds, "for_conversation", lambda _: 0)
        await wiki.file(*talk, **options)


async def test_it_drops_what_does_not_last_and_keeps_what_a_person_wrote(wiki, monkeypatch):
    await file_everything(wiki, monkeypatch, f"Ana: {CHAT}", f"Ben: {RENT} The lease has 14 pages.", title="Office")
    assert "tram" in await wiki.text()
    await wiki.desk.edit(await wiki.desk.page("Office"), "- The lease has 14 pages.", "- The lease has 15 pages.")
    await refile(wiki)
    assert sorted(await wiki.statements()) == ["The lease has 15 pages.", RENT]


async def test_a_page_that_is_left_with_nothing_is_archived(wiki, monkeypatch):
    await file_everything(wiki, monkeypatch, f"Ana: {CHAT}", "Ben: Never mind!")
    assert await wiki.titles()
    await refile(wiki)
    assert await wiki.titles() == []


async def test_it_changes_nothing_that_is_up_to_standard(wiki):
    await wiki.file(f"Ana: {RENT} I'll renew the fire certificate by Friday.", title="Office", on="2026-03-02")
    await wiki.file(f"Ana: {NEW_RENT} I've renewed the fire certificate.", title="Office", on="2026-06-01")
    before, timeline = await wiki.statements(), (await wiki.desk.page("Office")).timeline
    await refile(wiki)
    assert sorted(await wiki.statements()) == sorted(before)
    assert [entry.date for entry in (await wiki.desk.page("Office")).timeline] == [entry.date for entry in timeline]


async def test_an_agents_findings_and_the_rest_of_a_corrected_statement_come_back(wiki):
    await wiki.file("Add uploads.", "Uploads are handled by `src/api/upload.ts`.", title="Uploads", on="2026-02-02")
    await wiki.file("Ana: The photographer costs $2,000 and the band costs $1,500.", on="2026-03-02")
    await wiki.file("Ana: The photographer now costs $2,400.", on="2026-06-01")
    before = sorted(await wiki.statements())
    assert len(before) == 3
    for _ in range(2):
        await refile(wiki)
        assert sorted(await wiki.statements()) == before


async def test_a_refiled_conversation_is_still_forgotten_whole(wiki):
    transcript_id = await wiki.say("Ana: The spare key is with Mrs Zanzibar at number 12.")
    await wiki.desk.drain()
    await refile(wiki)
    assert "Zanzibar" in await wiki.text()
    await wiki.desk.forget_transcript(transcript_id=transcript_id)
    assert rows_with(wiki.desk.services, "Zanzibar") == []


async def test_a_refiling_can_be_undone(wiki, monkeypatch):
    await file_everything(wiki, monkeypatch, f"Ana: {CHAT}", f"Ben: {RENT}", title="Office")
    before = await wiki.statements()
    await refile(wiki)
    assert await wiki.statements() == [RENT]
    await wiki.desk.undo(change_id=(await wiki.desk.get_history(wiki=wiki.desk.wiki)).changes[0].change_id)
    assert await wiki.statements() == before
    assert_sound(wiki.desk)
