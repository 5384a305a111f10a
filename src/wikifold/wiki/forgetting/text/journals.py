"""Brings earlier changes' journals in line with what was erased, so that those changes can still be undone."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from sqlmodel import Session, col, select

from wikifold.store.tables import Change, Revision
from wikifold.wiki.forgetting.text.spans import ErasedSpan, shifted
from wikifold.wiki.history.log import REVISION_CHANGE_JOIN

State = dict[str, Any]


def changes_touching(session: Session, subject_ids: Collection[str]) -> list[Change]:
    query = select(Change).join(Revision, REVISION_CHANGE_JOIN).where(col(Revision.subject_id).in_(subject_ids))
    return list({change.number: change for change in session.exec(query)}.values())


def past_blocks(changes: Sequence[Change], statement_ids: Collection[str]) -> set[str]:
    """The hash of every block that has ever stood for these statements."""
    journals = (change.journal.get("statements", {}) for change in changes)
    states = (state for journal in journals for key in statement_ids for state in journal.get(key, ()))
    return {state["block_hash"] for state in states if state}


def rewrite_states(changes: Sequence[Change], rewrite: Callable[[str, State], State]) -> None:
    """Replace each journalled statement state with what `rewrite` makes of the statement's id and that state."""
    for change in changes:
        if statements := change.journal.get("statements"):
            states = {key: [state and rewrite(key, state) for state in pair] for key, pair in statements.items()}
            change.journal = change.journal | {"statements": states}


def shift_deleted_quotes(
    changes: Sequence[Change], transcript_id: str, spans: Mapping[int, list[ErasedSpan] | None]
) -> None:
    """Shift the offsets by which journals record deleted evidence, to match the erased messages."""

    def shift(entry: list[Any]) -> list[Any]:
        _, source, number, start, end = entry
        if source == transcript_id and (erased := spans.get(number)):
            return [*entry[:3], shifted(start, erased), shifted(end, erased, is_end=True)]
        return entry

    for change in changes:
        if struck := change.journal.get("struck"):
            change.journal = change.journal | {"struck": list(map(shift, struck))}
