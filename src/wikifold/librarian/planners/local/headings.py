"""Keeps a page readable as it grows: headings for its topics, and a page of its own for a section once it is long."""

from itertools import groupby

from wikifold.base.clock import UNDATED
from wikifold.base.text import name_key
from wikifold.librarian.planners.local.drafts import DraftPage, Drafts, DraftStatement, word_count
from wikifold.librarian.planners.local.subjects import Gist, shelves
from wikifold.plans.commit import SPLIT_WORDS

_MOST_LOOSE = 7  # statements that a page may have before it needs headings
_FITS_TOPIC = 0.36  # a wrong heading is worse than none
_OWN_SUBJECT = 0.1  # added for a topic of the page's own subject
_HEADING_IN_USE = 0.08
_SAME_SECTION = 0.55
_SMALLEST_PAGE = 150  # words
_AFTER_A_SPLIT = SPLIT_WORDS * 3 // 4


def offshoot_title(title: str, heading: str) -> str:
    return f"{title.partition(': ')[0]}: {heading.rpartition(': ')[2]}"


def heading_for(page: DraftPage, gist: Gist, title: str, drafts: Drafts) -> tuple[DraftPage, str]:
    """Where on a page some notes go, from a conversation with this title. Their section may be an offshoot by now."""
    sections = {heading: section for heading, section in page.sections().items() if heading}
    if not page.facts or name_key(title) == name_key(page.title) or not (sections or title):
        return page, ""
    alike = {name: gist.likeness(drafts.gist(section, page.language, name)) for name, section in sections.items()}
    heading = max(alike, key=alike.__getitem__) if max(alike.values(), default=0) >= _SAME_SECTION else ""
    heading = title if title and title not in shelves() and alike.get(heading, 0) < 1.3 * _SAME_SECTION else heading
    heading = heading or _topic(gist, page)
    offshoot = drafts.find(offshoot_title(page.title, heading)) if heading else None
    return (offshoot, "") if offshoot else (page, heading)


def _topic(gist: Gist, page: DraftPage) -> str:
    headings = page.sections()
    fits = {
        topic.name: score + _OWN_SUBJECT * (topic.subject == page.title) + _HEADING_IN_USE * (topic.name in headings)
        for topic, score in sorted(gist.topics.items(), key=lambda item: item[1])
    }
    best = max(fits, key=fits.__getitem__, default="")
    return best if best and fits[best] >= _FITS_TOPIC + _OWN_SUBJECT and best != page.title.rpartition(": ")[2] else ""


def group_loose(page: DraftPage, drafts: Drafts) -> None:
    """Put a page's loose statements under headings, once there are many."""
    loose = [statement for statement in page.sections().get("", []) if not statement.is_fixed]
    if len(loose) <= _MOST_LOOSE or page.type in ("person", "meeting"):
        return
    groups: dict[str, list[DraftStatement]] = {}
    topic = ""
    # What was said in one conversation is read best together.
    for _, same_day in groupby(loose, key=lambda statement: statement.is_earlier or statement.said_at.date()):
        run = list(same_day)
        topic = topic if run[0].is_earlier and groups else _topic(drafts.gist(run, page.language), page)
        groups.setdefault(topic, []).extend(run)
    for topic, group in groups.items():
        if topic and (len(group) > 1 or topic in page.sections()) and len(group) < len(page.facts):
            drafts.move(group, page, topic)


def split(page: DraftPage, drafts: Drafts) -> None:
    """Move out a long page's largest sections, or failing that its oldest statements, until it is short enough."""
    for heading, section in sorted(page.sections().items(), key=lambda item: -word_count(item[1])):
        size, total = word_count(section), word_count(page.statements)
        is_movable = heading and not any(statement.is_fixed for statement in section)
        if is_movable and total > _AFTER_A_SPLIT and _SMALLEST_PAGE <= size <= total - _SMALLEST_PAGE:
            _split_by_age(_move_out(section, page, heading, drafts), drafts)
    _split_by_age(page, drafts)


def _split_by_age(page: DraftPage, drafts: Drafts) -> None:
    filed = sorted((statement for statement in page.facts if not statement.is_fixed), key=lambda each: each.said_at)
    while word_count(filed) >= SPLIT_WORDS and len(filed) > 1:
        size, taken = 0, 0
        while taken < len(filed) - 1 and size < SPLIT_WORDS // 2:
            size, taken = size + word_count(filed[taken : taken + 1]), taken + 1
        oldest, filed = filed[:taken], filed[taken:]
        period = "earlier" if oldest[-1].said_at == UNDATED else f"until {oldest[-1].said_at.date()}"
        name = f"{page.title.rpartition(': ')[2]}, {period}" if ": " in page.title else period
        numbered = (name if number == 1 else f"{name} ({number})" for number in range(1, 10_000))
        name = next(each for each in numbered if not drafts.find(offshoot_title(page.title, each)))
        _move_out(oldest, page, name, drafts)


def _move_out(statements: list[DraftStatement], page: DraftPage, name: str, drafts: Drafts) -> DraftPage:
    offshoot = drafts.find_or_create(offshoot_title(page.title, name), page.language, page.shelf, page.type)
    for heading, section in page.sections().items():
        if moving := [statement for statement in section if statement in statements]:
            drafts.move(moving, offshoot, "" if heading == name else heading)
    page.see_also.append(offshoot)
    offshoot.see_also.append(page)
    return offshoot
