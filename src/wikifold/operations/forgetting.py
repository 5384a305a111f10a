"""Operations that erase: a conversation, a text, stored secrets, an undone import or a wiki. None can be undone."""

from typing import Annotated

from pydantic import BaseModel, Field
from sqlmodel import Session

from wikifold.accounts.access import WikiName, open_transcript, open_wiki, readable_wikis, role_in
from wikifold.base.errors import InvalidInputError
from wikifold.base.text import Name, Text, name_key
from wikifold.operations.history import open_change_by_id
from wikifold.services.cleanup import finish_cleanups
from wikifold.services.context import RequestContext
from wikifold.store.schedules import remove_schedules_of
from wikifold.store.tables import (
    Cleanup,
    Transcript,
)
from wikifold.store.tables.wikis import FormerWiki
from wikifold.wiki.forgetting.conversation import forget
from wikifold.wiki.forgetting.report import (
    OUT_OF_REACH,
    Forgotten,
    ForgottenText,
    RedactedSecrets,
    SecretsInWiki,
    Words,
)
from wikifold.wiki.forgetting.text.erasing import TextErasure
from wikifold.wiki.forgetting.text.secrets import StoredSecrets
from wikifold.wiki.forgetting.text.sources import phrases_in
from wikifold.wiki.history.imports import hidden_by

_MAX_PHRASE_CHARACTERS = 5_000

Preview = Annotated[bool, Field(description="Only say what would go")]
Phrase = Annotated[
    Text,
    Field(max_length=_MAX_PHRASE_CHARACTERS, description="A word, number or phrase, or a statement as its page has it"),
]

_ENTRIES_SHOWN = 25
_BATCH_SIZE = 20


class DeletedWiki(BaseModel):
    wiki_id: str
    name: str
    note: str = OUT_OF_REACH


class ForgottenImport(BaseModel):
    change_id: str
    wiki_id: str
    preview: bool = Field(description="If set, nothing has been changed.")
    conversations: int
    kept_by_hand: list[Words] = Field(description="What a person wrote or reworded: check these yourself.")
    note: str = OUT_OF_REACH


def forget_transcript(
    ctx: RequestContext,
    transcript_id: Name,
    preview: Annotated[bool, Field(description="Only say what would go")] = False,
) -> Forgotten:
    """Erase a conversation and all that was filed from it, keeping later work. This can't be undone."""
    with ctx.services.database.writing() as session:
        transcript = open_transcript(session, ctx, transcript_id, write=True)
        report = Forgotten(transcript_id=transcript.id, preview=preview)
        forget(session, ctx.author, transcript, report)
        if preview:
            session.rollback()
    if not preview:
        finish_cleanups(ctx.services)
    return report


def delete_wiki(
    ctx: RequestContext, wiki: WikiName, confirm: Annotated[Name, Field(description="The wiki's name")]
) -> DeletedWiki:
    """Erase a wiki with all of its pages and transcripts, and end its workflow and schedules. This can't be undone."""
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, wiki, write=True, owner=True)
        if name_key(confirm) != row.name_key:
            raise InvalidInputError(f"To delete this wiki for good, confirm with its name, {row.name!r}.")
        deleted = DeletedWiki(wiki_id=row.id, name=row.name)
        if row.has_forgotten:
            session.merge(FormerWiki(id=row.id, owner_id=row.owner_id))
        session.delete(row)
        session.add(Cleanup(wiki_id=row.id))
        remove_schedules_of(session, row.id)
    ctx.services.reschedule()
    ctx.services.wake(deleted.wiki_id)
    finish_cleanups(ctx.services)
    return deleted


def forget_text(ctx: RequestContext, wiki: WikiName, text: Phrase, preview: Preview = False) -> ForgottenText:
    """Erase one fact from a wiki's pages, conversations and history. This can't be undone: preview it first."""
    phrases = phrases_in(text)
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, wiki, write=True)
        report = TextErasure(session, row, ctx.author, preview=preview).run(phrases)
        _roll_back_if_needed(session, report)
    finish_cleanups(ctx.services)
    return report


def redact_secrets(
    ctx: RequestContext,
    wiki: Annotated[Name | None, Field(description="Name or id; by default, all that you may edit")] = None,
    preview: Preview = False,
) -> RedactedSecrets:
    """Erase passwords, keys and <private> text that were stored earlier. It never shows them, and can't be undone."""
    with ctx.services.database.reading() as session:
        wikis = [open_wiki(session, ctx, wiki)] if wiki else readable_wikis(session, ctx)
        wiki_ids = [row.id for row in wikis if wiki or role_in(session, ctx, row.id) != "reader"]
    result = RedactedSecrets(preview=preview, wikis_searched=len(wiki_ids))
    for wiki_id in wiki_ids:
        with ctx.services.database.writing() as session:
            row = open_wiki(session, ctx, wiki_id, write=True)
            if (secrets := StoredSecrets(session, row.id)).kinds:
                report = TextErasure(session, row, ctx.author, secrets, preview=preview).run()
                result.wikis.append(SecretsInWiki(**dict(report), name=row.name, secrets=secrets.kinds))
                _roll_back_if_needed(session, report)
    finish_cleanups(ctx.services)
    return result


def forget_undone(
    ctx: RequestContext,
    change_id: Annotated[Name, Field(description="The undo")],
    preview: Annotated[bool, Field(description="Only count them")] = False,
) -> ForgottenImport:
    """Erase all the conversations that an undo took out of sight. This can't be undone."""
    with ctx.services.database.writing() as session:
        wiki, change = open_change_by_id(session, ctx, change_id, write=True)
        hidden = hidden_by(session, change)
        if not (hidden or preview):
            raise InvalidInputError("That change keeps no conversation out of sight. Give the id of an import's undo.")
        result = ForgottenImport(
            change_id=change.id, wiki_id=wiki.id, preview=preview, conversations=len(hidden), kept_by_hand=[]
        )
    if preview:
        return result
    try:
        # Other writers get their turn between batches. If this is cut off, the same call erases the rest.
        while _forget_batch(ctx, change_id, result.kept_by_hand):
            pass
    finally:
        finish_cleanups(ctx.services)
    return result


def _roll_back_if_needed(session: Session, report: ForgottenText) -> None:
    """Rolls back a preview, and a change that found nothing."""
    if report.preview or not report.places:
        session.rollback()


def _forget_batch(ctx: RequestContext, change_id: str, kept_by_hand: list[Words]) -> bool:
    """Forget one batch of the transcripts that an undo hid. Returns whether any are left."""
    with ctx.services.database.writing() as session:
        hidden = hidden_by(session, open_change_by_id(session, ctx, change_id, write=True)[1])
        for transcript_id in hidden[:_BATCH_SIZE]:
            report = Forgotten(transcript_id=transcript_id, preview=False)
            forget(session, ctx.author, session.get_one(Transcript, transcript_id), report)
            session.flush()
            kept_by_hand += report.kept_by_hand[: _ENTRIES_SHOWN - len(kept_by_hand)]
    return len(hidden) > _BATCH_SIZE
