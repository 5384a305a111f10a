"""Secrets and private text that were stored before the rules knew them."""

from pathlib import Path

import pytest
from sqlmodel import select

from tests.support.invariants import assert_sound
from tests.support.plans import add
from tests.support.traces import files_holding, rows_with
from wikifold.base import redaction
from wikifold.base.errors import ForbiddenError
from wikifold.features.backups.making import back_up
from wikifold.features.backups.restoring import restore
from wikifold.librarian.briefing import self_quotes
from wikifold.store.tables import Change, Message, Page, Revision, Transcript
from wikifold.wiki.transcripts.conversation import chains_of

SECRET = "Tr0ub4dor_x9"


async def store_unredacted(desk, *texts, title=""):
    transcript_id = await desk.say(*(f"Message {number}." for number in range(len(texts))), external_id=texts[0][:9])
    with desk.services.database.writing() as session:
        messages = session.exec(select(Message).filter_by(transcript_id=transcript_id).order_by(Message.number)).all()
        for message, text in zip(messages, texts, strict=True):
            message.content = text
        for message, chain in zip(messages, chains_of(desk.wiki, messages), strict=True):
            message.chain = chain
        session.get(Transcript, transcript_id).sqlmodel_update(
            {"title": title, "opening": texts[0][:70], "content_hash": chain}
        )
    return transcript_id


async def file_unredacted(desk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(redaction, "find_secrets", lambda text: [])
        patch.setattr(redaction, "drop_private", lambda text: text)
        patch.setattr(self_quotes, "_mask_stored_secrets", lambda text: text)
        await desk.drain()


async def test_a_waiting_transcript_is_filed_without_them(desk, model):
    await store_unredacted(desk, f"The kiln is hot. The admin password is {SECRET} now. <private>Mango.</private>")
    await desk.drain()
    briefing = model.requests[0].briefing
    assert (SECRET in briefing, "Mango" in briefing) == (False, False)
    assert "The kiln is hot." in (await desk.page()).content
    assert_sound(desk)


async def write_unredacted(desk, content, wiki="Notes"):
    page_id = (await desk.create_page(wiki=wiki, title="Mine", content="Text.")).page_id
    with desk.services.database.writing() as session:
        session.get(Page, page_id).content = content
        revision = session.exec(select(Revision).filter_by(subject_id=page_id)).one()
        revision.snapshot = revision.snapshot | {"content": content}
    return page_id


def assert_gone(desk, *texts):
    for words in texts:
        assert (rows_with(desk.services, words), files_holding(desk.services.settings.home, words)) == ([], [])
    assert_sound(desk)


async def test_a_secret_goes_with_its_copies_and_is_never_shown(desk):
    texts = (f"The admin password is {SECRET} for now.", f"Log in with {SECRET} on staging. The roof is flat.")
    await store_unredacted(desk, *texts, title=f"About {SECRET}")
    await file_unredacted(desk)
    desk.services.search.rebuild(desk.wiki)
    before = await desk.page()
    preview = await desk.redact_secrets(preview=True)
    assert (SECRET in str(preview), await desk.page()) == (False, before)
    assert sum(preview.wikis[0].secrets.values()) == 1

    assert SECRET not in str(await desk.redact_secrets())
    assert_gone(desk, SECRET)
    assert "Log in with [redacted" in (await desk.page()).content
    await desk.file(*texts, external_id=texts[0][:9])
    assert len(desk.rows(Message)) == 2
    assert_gone(desk, SECRET)

    changes = len(desk.rows(Change))
    assert ((await desk.redact_secrets()).wikis, len(desk.rows(Change))) == ([], changes)


async def test_a_password_that_is_a_word_goes_only_where_it_is_one(desk, model):
    adds = [add("new1", "Log in with swordfish.", quote="PASSWORD=swordfish"), add("new1", "We ate swordfish.", 2)]
    model.script = [{"pages": [{"page": "new1", "title": "Notes"}], "add": adds}]
    await store_unredacted(desk, "Use PASSWORD=swordfish", "We ate swordfish.")
    await file_unredacted(desk)
    await desk.redact_secrets(wiki=desk.wiki)
    content = (await desk.page()).content
    assert (content.count("swordfish"), "We ate swordfish." in content) == (1, True)


async def test_private_text_goes_with_what_was_filed_from_it(desk, model):
    adds = [
        add("new1", "The roof is flat."),
        add("new1", "Ana is splitting up with Quentin.", quote="divorcing Quentin"),
    ]
    model.script = [{"pages": [{"page": "new1", "title": "Notes"}], "add": adds}]
    await store_unredacted(desk, "The roof is flat. <Private>I am divorcing Quentin.</private>", title="Divorce plans")
    await file_unredacted(desk)
    await write_unredacted(desk, "Before.\n\n<private>\n\n- Salary 91000\n\nMore on Quentin.</private> After.\n")
    assert "Quentin" not in str(await desk.redact_secrets(preview=True))
    await desk.redact_secrets()
    assert_gone(desk, "Quentin", "divorc", "splitting", "91000")
    assert [message.content for message in desk.rows(Message)] == ["The roof is flat."]
    assert (await desk.page("Mine")).content == "Before.\n\nAfter.\n"
    assert "The roof is flat." in (await desk.page()).content


async def test_the_keyless_librarians_titles_and_summaries_lose_them_too(local_desk):
    desk = local_desk
    private = "<private>I am divorcing Quentin next month.</private>"
    await store_unredacted(
        desk,
        f"We moved the session cache to Redis in Frankfurt. {private} The cache holds sessions for 30 days.",
        title="Divorce and Redis",
    )
    texts = ("The admin password is Xk9#mPq2vLw on staging.", "Log in to the staging dashboard with Xk9#mPq2vLw.")
    await store_unredacted(desk, *texts, title="Staging access")
    await file_unredacted(desk)
    (report,) = (await desk.redact_secrets()).wikis
    assert sum(report.secrets.values()) == 2
    assert_gone(desk, "divorc", "Quentin", "next month", "mPq2vLw")
    assert "cache" in (await desk.page("Redis")).summary


async def test_an_older_backup_restores_no_secret(desk, open_services):
    await write_unredacted(desk, f"DB_PASSWORD={SECRET}\n")
    settings = desk.services.settings
    backup = Path(back_up(settings, None).path)
    await desk.redact_secrets()
    desk.services.close()
    restore(settings, backup, lambda consequence: None)
    assert rows_with(open_services(), SECRET) == []


async def test_it_reaches_every_wiki_that_the_caller_may_edit_and_no_other(desk):
    await desk.create_wiki(name="Other")
    for wiki in ("Notes", "Other"):
        await write_unredacted(desk, f"DB_PASSWORD={SECRET}\n", wiki)
    guest = desk.stranger()
    await desk.share_wiki(wiki="Notes", user="Stranger", role="reader")
    with pytest.raises(ForbiddenError):
        await guest.redact_secrets(wiki="Notes")
    assert (await guest.redact_secrets()).wikis_searched == 0
    assert [report.name for report in (await desk.redact_secrets()).wikis] == ["Notes", "Other"]
    assert_gone(desk, SECRET)
