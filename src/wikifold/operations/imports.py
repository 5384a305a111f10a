"""Storing many conversations at once, and importing an uploaded file."""

from collections import Counter
from contextlib import closing
from dataclasses import replace
from typing import IO, Annotated, Literal

from pydantic import BaseModel, Field
from sqlmodel import Session

from wikifold.accounts.access import WikiName, open_wiki
from wikifold.base.errors import ForgottenError, ReadProblem
from wikifold.base.text import Name
from wikifold.base.vocabulary import TranscriptStatus
from wikifold.features.importers.backlog import (
    BATCH_CONVERSATIONS,
    ImportFilter,
    ImportQueue,
    display_title,
    outcome_counts,
)
from wikifold.llm.budgets import estimate
from wikifold.services.context import RequestContext
from wikifold.store.tables import Wiki
from wikifold.wiki.history.log import group_changes
from wikifold.wiki.transcripts.conversation import Conversation
from wikifold.wiki.transcripts.intake import Arrival, store_conversation

_MAX_LISTED = 1_000

ImportId = Annotated[Name | None, Field(description="Its first change, by which `undo` takes back the whole import.")]


class Stored(BaseModel):
    title: str
    arrival: Arrival | Literal["skipped"]
    transcript_id: str | None = None
    status: TranscriptStatus | None = None
    reason: str | None = Field(default=None, description="Why it was skipped.")
    warning: str | None = Field(default=None, description="What was wrong with it, though it was stored.")


class StoredBatch(BaseModel):
    transcripts: list[Stored]
    import_id: ImportId = None


class Imported(BaseModel):
    wiki_id: str
    counts: dict[str, int] = Field(description="How many were new, extended, edited, unchanged and skipped.")
    transcripts: list[Stored] = Field(description=f"The first {_MAX_LISTED:,}, oldest first.")
    problems: list[str] = Field(description="What could not be read.")
    notices: list[str] = Field(description="What held nothing to keep.")
    estimated_cost: float = Field(description="Dollars, on the high side, if none of it were filed already.")
    import_id: ImportId = None


def add_transcripts(
    ctx: RequestContext,
    wiki: WikiName,
    conversations: Annotated[list[Conversation], Field(max_length=BATCH_CONVERSATIONS, fail_fast=True)],
    backlog: Annotated[bool, Field(description="A bulk import, which yields to live conversations")] = True,
    dry_run: Annotated[bool, Field(description="Only say which of them are new")] = False,
    again: Annotated[bool, Field(description="Take back those that were forgotten")] = False,
    import_id: Annotated[Name | None, Field(description="From the previous batch of the same import")] = None,
) -> StoredBatch:
    """Add several conversations in one transaction. Sending them again is safe."""
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, wiki, write=True, adding=True)
        wiki_id, before = row.id, row.change_count
        stored = [
            _store(session, ctx, row, conversation, backlog=backlog, again=again) for conversation in conversations
        ]
        if dry_run:
            session.rollback()
        else:
            import_id = group_changes(session, wiki_id, before, import_id)
    if dry_run:
        stored = [
            Stored(title=entry.title, arrival=entry.arrival, reason=entry.reason, warning=entry.warning)
            for entry in stored
        ]
    elif any(entry.arrival not in ("unchanged", "skipped") for entry in stored):
        ctx.services.wake(wiki_id)
    return StoredBatch(transcripts=stored, import_id=import_id)


def writable_wiki_id(ctx: RequestContext, wiki: str) -> str:
    """The id of a wiki that the caller may add to, so that an upload can be refused before its body is read."""
    with ctx.services.database.writing() as session:
        return open_wiki(session, ctx, wiki, write=True, adding=True).id


def import_files(
    ctx: RequestContext,
    wiki: str,
    files: list[tuple[str, IO[bytes]]],
    selection: ImportFilter = ImportFilter(),  # noqa: B008 (frozen)
    *,
    dry_run: bool = False,
    again: bool = False,
) -> Imported:
    """Import uploaded files or pasted text, in any format. Their names are never opened. This blocks."""
    from wikifold.features.importers.files import read_stream  # the readers are not loaded until a file comes

    wiki_id = writable_wiki_id(ctx, wiki)
    with ctx.services.database.reading() as session:
        selection = replace(selection, zone=session.get_one(Wiki, wiki_id).zone)
    arrivals: Counter[str] = Counter()
    listed: list[Stored] = []
    import_id = None
    with closing(ImportQueue(selection)) as queue:
        for name, data in files:
            queue.gather(read_stream(data, name.rpartition("/")[2], name or "the upload"))
        for batch in queue.batches():
            conversations = [Conversation.model_validate_json(body) for body in batch]
            added = add_transcripts(ctx, wiki_id, conversations, len(queue) > 1, dry_run, again, import_id)
            stored, import_id = added.transcripts, added.import_id
            arrivals.update(entry.arrival for entry in stored)
            queue.problems += [
                ReadProblem(entry.title, entry.warning, notice=True, skipped=0) for entry in stored if entry.warning
            ]
            listed += stored[: _MAX_LISTED - len(listed)]
        return Imported(
            wiki_id=wiki_id,
            counts=outcome_counts(arrivals, queue.skipped),
            transcripts=listed,
            problems=_describe_problems(queue.problems, notices=False),
            notices=_describe_problems(queue.problems, notices=True),
            estimated_cost=estimate(ctx.services.settings.model, queue.token_counts()).cost,
            import_id=import_id,
        )


def _store(
    session: Session, ctx: RequestContext, wiki: Wiki, conversation: Conversation, *, backlog: bool, again: bool
) -> Stored:
    only_add = ctx.scope.access == "add"
    try:
        transcript, arrival = store_conversation(
            session, wiki, ctx.author, conversation, backlog=backlog, again=again, only_add=only_add
        )
    except ForgottenError as error:  # raised before anything is written, so the transaction can go on
        return Stored(title=display_title(conversation), arrival="skipped", reason=str(error))
    title = display_title(conversation) if only_add else transcript.label  # such a token may not read the stored title
    warning = None if arrival == "unchanged" else transcript.receipt.get("warning")
    return Stored(title=title, arrival=arrival, transcript_id=transcript.id, status=transcript.status, warning=warning)


def _describe_problems(problems: list[ReadProblem], *, notices: bool) -> list[str]:
    return [str(problem) for problem in problems if problem.notice == notices][:_MAX_LISTED]
