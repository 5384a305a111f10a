"""Lines up the messages that arrive with those of a stored transcript.

Retiring a message withdraws its facts, so it takes evidence: a correction, a new version of a file, a message's id or
an abandoned branch. Similarity is no evidence, since two invoices read alike. Whatever else differs is added.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from wikifold.base.clock import time_variants
from wikifold.base.diff import Matcher
from wikifold.base.text import count_words
from wikifold.store.tables import Message, in_zone
from wikifold.wiki.transcripts.conversation import (
    UNSPOKEN_ROLES,
    AnyMessage,
    MessageDate,
    NewMessage,
    Provenance,
    fingerprint,
    hash_as_stored,
    hash_message,
)
from wikifold.wiki.transcripts.tombstones import is_substantial

# People do repeat a remark word for word, but not a conversation: anything longer is a copy.
_REMARK_MESSAGES = 3
_REMARK_WORDS = 120
_OVERLAPS_TRIED = 100

_Message = TypeVar("_Message")
Pair = tuple[int, int]  # the indexes of one message among the stored ones and the incoming ones


@dataclass(frozen=True)
class MergeResult:
    order: list[Message | NewMessage]  # the conversation as it now runs; a stored message that it lacks has retired
    matched: list[tuple[Message, int]]  # stored messages that came again, with their indexes among the incoming


@dataclass(frozen=True)
class Delivery:
    """How the messages came, which tells words that are said again from words that are only sent again."""

    provenance: Provenance
    dates: list[MessageDate]
    is_live: bool
    may_be_a_batch: bool
    in_batches: bool  # the last new messages came without the earlier turns
    is_last_batch: bool
    may_retire: bool


def is_remark(messages: Sequence[AnyMessage]) -> bool:
    """Whether the messages are so few and short that someone may really say them twice."""
    spoken = [message for message in messages if message.role not in UNSPOKEN_ROLES]
    return (
        0 < len(spoken) <= _REMARK_MESSAGES and sum(count_words(message.content) for message in spoken) <= _REMARK_WORDS
    )


def is_unfinished_copy(short: AnyMessage, long: AnyMessage) -> bool:
    """Whether `short` is `long`, caught while it was being written. "No" is no part of "Now", nor 104 of 1041."""
    start, whole = short.content.strip(), long.content.strip()
    if (short.role, short.name) != (long.role, long.name) or not start or not whole.startswith(start):
        return False
    last_word, following = start.rsplit(maxsplit=1)[-1], whole[len(start) :][:2]
    if last_word[-1].isdigit():
        return not any(map(str.isdigit, following))
    return not following[:1].isalpha() or (count_words(start) > 1 and not last_word[0].isupper())


def replace_all(live: Sequence[Message], incoming: Sequence[NewMessage], *, file: str | None = None) -> MergeResult:
    """Merge messages that are the whole conversation. Past the end of a `file`, what came another way stays."""
    pairs = _align(_stored_fingerprints(live, incoming), list(map(fingerprint, incoming)))
    last_old, last_new = pairs[-1] if pairs else (-1, -1)
    past_the_end = live[last_old + len(incoming) - last_new :] if file else []
    order = _interleave(live, incoming, pairs, keep=lambda message: False, add=lambda message: True)
    order += [message for message in past_the_end if message.source_id != file]
    return MergeResult(order, [(live[old], new) for old, new in pairs])


def merge_new_messages(stored: Sequence[Message], incoming: Sequence[NewMessage], delivery: Delivery) -> MergeResult:
    """Merge messages that may be a longer, shorter or older copy, or only the latest turns."""
    live = [message for message in stored if not message.retired]
    if not live:  # its arrival was undone
        return MergeResult(list(incoming), [])
    old, new = _stored_fingerprints(live, incoming), list(map(fingerprint, incoming))
    pairs = _align(old, new)
    if delivery.may_be_a_batch and _is_said_again(live, incoming, pairs, delivery):
        return MergeResult([*live, *(message for message in incoming if message.role != "system")], [])
    retired = [message for message in stored if message.retired]
    if not delivery.provenance.message_ids and _without_retired(
        _unpaired(incoming, {new for _, new in pairs}), retired
    ):
        pairs = _without_coincidences(incoming, pairs)
    matched = [(live[old_index], new_index) for old_index, new_index in pairs]
    shared = sum(old_index == new_index == index for index, (old_index, new_index) in enumerate(pairs))
    has_opening = any(message.role not in UNSPOKEN_ROLES for message in incoming[:shared])
    if has_opening and len(incoming) - 1 == shared < len(live) and is_unfinished_copy(incoming[-1], live[shared]):
        return MergeResult(list(live), matched)

    missing = _unpaired(live, {index for index, _ in pairs})
    new_messages = _unpaired(incoming, {index for _, index in pairs})
    abandoned = set(delivery.provenance.abandoned)
    retiring = {message.number for index, message in missing.items() if old[index] in abandoned}
    if not (retiring and delivery.may_retire):  # or else the user has gone back to an earlier branch
        new_messages = _without_retired(new_messages, retired)
    retiring.update(_edited_in_place(list(missing.values()), new_messages, delivery.provenance))
    if (
        has_opening
        and len(live) - 1 == shared
        and shared in new_messages
        and is_unfinished_copy(live[-1], new_messages[shared])
    ):
        retiring.add(live[-1].number)

    wanted = set(map(id, new_messages.values()))
    order = _interleave(
        live,
        incoming,
        pairs,
        keep=lambda message: not (delivery.may_retire and message.number in retiring),
        add=lambda message: id(message) in wanted,
    )
    return MergeResult(order, matched)


def _stored_fingerprints(stored: Sequence[Message], incoming: Sequence[NewMessage]) -> list[str]:
    """The stored messages' fingerprints. One that was altered after it came is known by either of its forms."""
    sent = set(map(fingerprint, incoming))

    def forms(message: Message) -> Iterator[str]:
        yield fingerprint(message)
        yield hash_message(message.role, message.name, message.content)
        yield hash_as_stored(message.role, message.name, message.content)  # the rules may be stricter by now

    return [next((form for form in forms(message) if form in sent), fingerprint(message)) for message in stored]


def _align(old: list[str], new: list[str]) -> list[Pair]:
    """Pair up equal fingerprints. Of equally good ways, choose that in which the new go on from the end of the old."""
    if old[-len(new) :] == new:
        return [(len(old) - len(new) + index, index) for index in range(len(new))]
    shared = next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    old, new = old[shared:], new[shared:]
    blocks = [tuple(block) for block in Matcher(old, new).get_matching_blocks()]
    starts = [start for start, key in enumerate(old) if [key] == new[:1]][-_OVERLAPS_TRIED:]
    start = next((start for start in starts if old[start:] == new[: len(old) - start]), len(old))
    if len(old) - start >= sum(size for *_, size in blocks):
        blocks = [(start, 0, len(old) - start)]
    rest = [(shared + a + step, shared + b + step) for a, b, size in blocks for step in range(size)]
    return [*((index, index) for index in range(shared)), *rest]


def _unpaired(messages: Sequence[_Message], paired: set[int]) -> dict[int, _Message]:
    return {index: message for index, message in enumerate(messages) if index not in paired}


def _is_said_again(live: list[Message], incoming: Sequence[NewMessage], pairs: list[Pair], delivery: Delivery) -> bool:
    """Whether the matched messages are a remark that was made anew, as when Ana is on call again after Ben."""
    spoken_pairs = [(old, new) for old, new in pairs if incoming[new].role not in UNSPOKEN_ROLES]
    if not is_remark([incoming[new] for _, new in spoken_pairs]):
        return False
    has_new_messages, reaches_the_end = len(pairs) < len(incoming), spoken_pairs[-1][0] == len(live) - 1
    if has_new_messages and reaches_the_end:
        return False
    is_latest = delivery.is_last_batch or (reaches_the_end and spoken_pairs[0][0] == len(live) - len(spoken_pairs))
    first, date = live[spoken_pairs[0][0]], delivery.dates[spoken_pairs[0][1]]
    if not (date.date_assumed or (delivery.is_live and date.may_be_now and first.said_at == date.said_at)):
        earlier = [message for message in live if fingerprint(message) == fingerprint(first)]
        if any(time_variants(message.local_time) & time_variants(date.said_at) for message in earlier):
            return False
        # A sender that stamps each try with the present time has said nothing new.
        min_gap = timedelta(days=1) if is_latest else timedelta(seconds=1)
        is_copy = len(spoken_pairs) > 1 and has_new_messages
        return not is_copy and all(date.said_at - message.said_at >= min_gap for message in earlier)
    is_opening = pairs[-1] == (len(pairs) - 1, len(pairs) - 1)
    return not (date.undated or is_latest) and (delivery.in_batches or not (has_new_messages or is_opening))


def _without_coincidences(incoming: Sequence[NewMessage], pairs: list[Pair]) -> list[Pair]:
    """Drop chance matches: a "Yes" to a new question is a new message, though an earlier one was answered alike."""
    runs: list[list[Pair]] = []
    for old, new in pairs:
        if runs and runs[-1][-1][1] == new - 1:
            runs[-1].append((old, new))
        else:
            runs.append([(old, new)])
    substantial = {new for _, new in pairs if is_substantial(incoming[new])}
    opens_alike = any(incoming[new].role not in UNSPOKEN_ROLES for run in runs[:1] if not run[0][1] for _, new in run)
    is_copy = opens_alike or len(substantial) > 1 or not is_remark([incoming[new] for new in substantial])
    kept = (run for run in runs if not run[0][1] or (is_copy and any(new in substantial for _, new in run)))
    return [pair for run in kept for pair in run]


def _without_retired(new_messages: dict[int, NewMessage], retired: list[Message]) -> dict[int, NewMessage]:
    """Drop messages that were retired, so that a copy from before an edit doesn't bring back the old wording."""
    keyed = zip(_stored_fingerprints(retired, list(new_messages.values())), retired, strict=True)
    retired_keys = {(key, at) for key, message in keyed for at in _possible_times(message)}
    stale = {
        index
        for index, new in new_messages.items()
        if any((fingerprint(new), at) in retired_keys for at in _possible_times(new))
    }
    if len(stale) == len(new_messages):
        return {}
    return {
        index: message for index, message in new_messages.items() if not (index in stale and is_substantial(message))
    }


def _edited_in_place(
    missing: list[Message], new_messages: dict[int, NewMessage], provenance: Provenance
) -> Iterator[int]:
    """The numbers of messages whose id has come with other words. For one stored with no id, its time stands in."""
    ids = provenance.message_ids
    edits = [(ids[index], message) for index, message in new_messages.items() if index < len(ids) and ids[index]]
    by_id = {message_id for message_id, _ in edits}
    by_time = {
        (message.role, message.name, at) for _, message in edits if message.at for at in _possible_times(message)
    }
    for message in missing:
        at_its_time = any((message.role, message.name, at) in by_time for at in _possible_times(message))
        if message.source_id in by_id if message.source_id else at_its_time:
            yield message.number


def _possible_times(message: Message | NewMessage) -> set[datetime | None]:
    """The readings of a message's own time."""
    if isinstance(message, Message) and message.at:
        return time_variants(in_zone(message.at, message.utc_offset))
    return time_variants(message.at)


def _interleave(
    live: Sequence[Message],
    incoming: Sequence[NewMessage],
    pairs: list[Pair],
    keep: Callable[[Message], bool],
    add: Callable[[NewMessage], bool],
) -> list[Message | NewMessage]:
    """Interleave both lists: between matched messages come the stored ones to `keep`, then the incoming to `add`."""
    order: list[Message | NewMessage] = []
    old_from = new_from = 0
    for old, new in [*pairs, (len(live), len(incoming))]:
        order += [*filter(keep, live[old_from:old]), *filter(add, incoming[new_from:new]), *live[old : old + 1]]
        old_from, new_from = old + 1, new + 1
    return order
