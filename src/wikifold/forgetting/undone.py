"""Forgetting, in one step, all the conversations that an undo took out of sight."""

from typing import Annotated

from pydantic import BaseModel, Field

from wikifold.core import Call
from wikifold.errors import InvalidInputError
from wikifold.forgetting.cleanup import finish_cleanups
from wikifold.forgetting.operations import forget
from wikifold.forgetting.report import OUT_OF_REACH, Forgotten, Words
from wikifold.history.imports import hidden_by
from wikifold.history.operations import open_change_by_id
from wikifold.store.tables import Transcript
from wikifold.text import Name

_ENTRIES_SHOWN = 25
_BATCH = 20


class ForgottenImport(BaseModel):
    change_id: str
    wiki_id: str
    preview: bool = Field(description="If set, nothing has been changed.")
    conversations: int
    kept_by_hand: list[Words] = Field(description="What a person wrote or reworded: check these yourself.")
    note: str = OUT_OF_REACH


def forget_undone(
    call: Call,
    change_id: Annotated[Name, Field(description="The undo")],
    preview: Annotated[bool, Field(description="Only count them")] = False,
) -> ForgottenImport:
    """Erase all the conversations that an undo took out of sight. This can't be undone."""
    with call.core.database.writing() as session:
        wiki, change = open_change_by_id(session, call, change_id, write=True)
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
        while _forget_batch(call, change_id, result.kept_by_hand):
            pass
    finally:
        finish_cleanups(call.core)
    return result


def _forget_batch(call: Call, change_id: str, kept_by_hand: list[Words]) -> bool:
    """False once none is left."""
    with call.core.database.writing() as session:
        hidden = hidden_by(session, open_change_by_id(session, call, change_id, write=True)[1])
        for transcript_id in hidden[:_BATCH]:
            report = Forgotten(transcript_id=transcript_id, preview=False)
            forget(session, call, session.get_one(Transcript, transcript_id), report)
            session.flush()
            kept_by_hand += report.kept_by_hand[: _ENTRIES_SHOWN - len(kept_by_hand)]
    return len(hidden) > _BATCH
