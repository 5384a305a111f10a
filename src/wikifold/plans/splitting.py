"""Splits a plan that files several conversations into a part for each, so that each gets a change of its own."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from wikifold.base.language.terms import statement_stems
from wikifold.plans.edits.pages import Name, PageEdit
from wikifold.plans.edits.writes import Write
from wikifold.plans.jobs import TranscriptCursor
from wikifold.plans.plan import CheckedPlan


@dataclass
class PlanPart:
    plan: CheckedPlan  # its `ends` name one transcript, or none when a page is tidied
    is_last: bool = True  # of its transcript, whose cursor it moves


def split_by_transcript(plan: CheckedPlan) -> list[PlanPart]:
    """The plan's parts, in the order to apply them. A transcript has a second only if two build on each other."""
    if len(plan.ends) < 2:
        return [PlanPart(plan)]
    parts = [
        PlanPart(CheckedPlan(model=plan.model, change=plan.change, ends=[end], edits=[*writes]), is_last)
        for end, writes, is_last in _order_writes(plan)
    ]
    plans = [part.plan for part in parts]
    # Rearranging may name any statement of the plan, so it comes after them all.
    last = next((part for part in reversed(plans) if part.writes), plans[-1])
    rearrangements = [edit for edit in plan.edits if not isinstance(edit, Write | PageEdit | Name)]
    last.edits += rearrangements
    for edit in plan.pages:
        _assign_page_edit(edit, plans, last, is_new=edit.page in plan.new_pages, is_rearranged=bool(rearrangements))
    for name in plan.edits_of(Name):
        _likeliest_source(name.name, _parts_writing_on(name.page, plans) or [last]).edits.append(name)
    for part in plans:
        handles = {handle for edit in part.edits for handle in edit.handles}
        part.blocks = {handle: ref for handle, ref in plan.blocks.items() if handle in handles}
    return parts


def _order_writes(plan: CheckedPlan) -> Iterator[tuple[TranscriptCursor, list[Write], bool]]:
    """Group the writes by transcript, in dependency order, with whether each group is its transcript's last.

    A statement with quotes from several conversations is written for each, as if they had been filed apart.
    """
    waiting: dict[TranscriptCursor, list[Write]] = {end: [] for end in plan.ends}
    for write in plan.writes:
        for end, writes_of_end in waiting.items():
            if quotes := [quote for quote in write.quotes if quote.transcript_id == end.transcript_id]:
                writes_of_end.append(write.model_copy(update={"quotes": quotes}))
    unwritten = Counter(write.handle for writes_of_end in waiting.values() for write in writes_of_end)
    dependencies: dict[str, list[str]] = {}
    writes_by_target: dict[str, list[str]] = defaultdict(list)
    for write in plan.writes:
        # A statement is confirmed before it is replaced, or the evidence would go to its replacement.
        dependencies[write.handle] = [
            write.target,
            *(writes_by_target[write.target] if write.kind == "supersede" else []),
        ]
        writes_by_target[write.target].append(write.handle)

    def find_ready(writes: list[Write]) -> list[Write]:
        ready_writes: list[Write] = []
        done: Counter[str] = Counter()
        for write in writes:
            if all(unwritten[handle] == done[handle] for handle in dependencies[write.handle]):
                ready_writes.append(write)
                done[write.handle] += 1
        return ready_writes

    while waiting:
        possible = {end: find_ready(writes_of_end) for end, writes_of_end in waiting.items()}
        completable = [end for end, writes_of_end in waiting.items() if len(possible[end]) == len(writes_of_end)]
        end = completable[0] if completable else next(end for end in waiting if possible[end])
        handles = [write.handle for write in possible[end]]
        unwritten.subtract(handles)
        waiting[end] = [write for write in waiting[end] if write.handle not in handles]
        if completable:
            del waiting[end]
        yield end, possible[end], bool(completable)


def _assign_page_edit(
    edit: PageEdit, parts: list[CheckedPlan], last: CheckedPlan, *, is_new: bool, is_rearranged: bool
) -> None:
    writers = _parts_writing_on(edit.page, parts)
    labels = edit.model_copy(update={"summary": "", "rests_on": []})
    if is_new:
        # The first part that puts something on the page creates it.
        for part in [*writers, *([last] if all(writer is not last for writer in writers) else [])]:
            part.new_pages.append(edit.page)
            part.edits.append(labels)
    else:
        _likeliest_source(" ".join([edit.title, edit.shelf, *edit.tags]), writers or [last]).edits.append(labels)
    if edit.summary:
        # It can be written once all that it rests on is on the page.
        contributors = [part for part in writers if any(write.handle in edit.rests_on for write in part.writes)]
        owner = last if is_rearranged else (contributors or writers or [last])[-1]
        owner.edits.append(PageEdit(page=edit.page, summary=edit.summary, rests_on=edit.rests_on))


def _parts_writing_on(page_id: str, parts: list[CheckedPlan]) -> list[CheckedPlan]:
    return [part for part in parts if any(write.page_id == page_id for write in part.writes)]


def _likeliest_source(text: str, parts: list[CheckedPlan]) -> CheckedPlan:
    """The part whose statements and quotes share the most words with a title or name; of equals, the last."""

    def shared_words(part: CheckedPlan) -> int:
        texts = [words for write in part.writes for words in (write.text, *(quote.quote for quote in write.quotes))]
        return len(statement_stems(text) & frozenset().union(*map(statement_stems, texts)))

    return max(reversed(parts), key=shared_words)
