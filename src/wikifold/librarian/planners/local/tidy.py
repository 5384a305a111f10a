"""Tidy a page that has grown long: put loose statements under headings, and give a separable subject its own page."""

from itertools import pairwise

from wikifold.base.language.phrases import KeyPhrase, key_phrases, title_from
from wikifold.base.text import count_words
from wikifold.librarian.planners.local import naming, people, titles
from wikifold.librarian.planners.local.bag_of_words import BagOfWords
from wikifold.librarian.planners.local.drafts import DraftPage, DraftPages, DraftStatement, first_names
from wikifold.librarian.planners.local.meaning import Similarity

_SMALLEST_PAGE = 400  # words, on either side of a split
_LONGEST_PAGE = 3_000  # past this, even a page on one subject is split
_RUN = 5  # loose statements that are taken together, since those filed together are on one topic
_MOST_LOOSE = 15
_MOST_RUNS = 60
_SAME_TOPIC = 0.5


def tidy(page: DraftPage, drafts: DraftPages, meaning: Similarity) -> None:
    if page.type == "person":
        _split_off_section(page, drafts)
        return
    loose = [entry for entry in page.sections().get("", []) if not entry.by_hand]
    if len(loose) > _MOST_LOOSE:
        _regroup(loose, page, drafts, meaning)
    if not _split(page, drafts, meaning) and _words(page.entries) > _LONGEST_PAGE:
        _split_off_section(page, drafts)


def _movable_sections(page: DraftPage) -> dict[str, list[DraftStatement]]:
    """What a person wrote stays where they put it, and so does the rest of its section."""
    sections = page.sections().items()
    return {heading: entries for heading, entries in sections if heading and not any(e.by_hand for e in entries)}


def _split_off_section(page: DraftPage, drafts: DraftPages) -> None:
    """Give the largest section a page of its own, named after both."""
    sections = _movable_sections(page)
    sections.pop(people.OTHER_NEWS, None)
    sections = {h: entries for h, entries in sections.items() if _names_another(page, h)}
    heading = max(sections, key=lambda heading: _words(sections[heading]), default=None)
    if heading and _SMALLEST_PAGE <= _words(sections[heading]) <= _words(page.entries) - _SMALLEST_PAGE:
        title = people.offshoot_title(page.title, heading)
        offshoot = drafts.titled(title, page.language) or drafts.create(title, page.language, page.type)
        offshoot.parent = page
        drafts.move(sections[heading], page, offshoot, "")


def _names_another(page: DraftPage, heading: str) -> bool:
    return heading.rpartition(": ")[2] not in page.title.split(": ")


def _regroup(loose: list[DraftStatement], page: DraftPage, drafts: DraftPages, meaning: Similarity) -> None:
    step = max(_RUN, len(loose) // _MOST_RUNS)
    runs = [loose[start:end] for start, end in pairwise([*range(0, len(loose) - step + 1, step), len(loose)])]
    groups = _clusters(runs, page, meaning)
    if len(groups) > 1:
        for group in groups:
            if heading := naming.heading_from(_phrases(group, page, meaning), page):
                drafts.move(group, page, page, heading)


def _split(page: DraftPage, drafts: DraftPages, meaning: Similarity) -> bool:
    """Move out the largest group of sections that is unlike the rest."""
    groups = _clusters(list(_movable_sections(page).values()), page, meaning)
    # The page keeps the subject that it began with, which is what links to it mean.
    groups = [group for group in groups if page.entries[0] not in group]
    for group in sorted(groups, key=_words, reverse=True):
        rest = [entry for entry in page.entries if entry not in group]
        if min(_words(group), _words(rest)) < _SMALLEST_PAGE:
            continue
        # New talks could not choose between two halves that are alike.
        if meaning.likeness(_bag(group, page), [_bag(rest, page)])[0] >= _SAME_TOPIC:
            continue
        title = title_from(_phrases(group, page, meaning), page.language)
        if not title or drafts.titled(title, page.language):
            continue
        new = drafts.create(title, page.language)
        new.parent = page
        for heading, entries in page.sections().items():
            if entries[0] in group:
                drafts.move(entries, page, new, heading)
        if page.may_rename and not drafts.titled(narrower := titles.narrowed(page), page.language):
            page.title = narrower
        return True
    return False


def _clusters(parts: list[list[DraftStatement]], page: DraftPage, meaning: Similarity) -> list[list[DraftStatement]]:
    """Each part joins the cluster whose members it is most like on average, if that is alike enough."""
    clusters: list[list[DraftStatement]] = []
    members: list[list[BagOfWords]] = []
    for part in parts:
        bag = _bag(part, page)
        scores = [sum(meaning.likeness(bag, bags)) / len(bags) for bags in members]
        if scores and max(scores) >= _SAME_TOPIC:
            best = scores.index(max(scores))
            clusters[best] += part
            members[best].append(bag)
        else:
            clusters.append(list(part))
            members.append([bag])
    return clusters


def _phrases(entries: list[DraftStatement], page: DraftPage, meaning: Similarity) -> list[KeyPhrase]:
    phrases = key_phrases(((entry.reading.words, 1.0) for entry in entries), page.language, first_names(entries))
    return naming.most_central(phrases, _bag(entries, page), meaning)


def _bag(entries: list[DraftStatement], page: DraftPage) -> BagOfWords:
    return page.bag_of("", entries)


def _words(entries: list[DraftStatement]) -> int:
    return sum(count_words(entry.text) for entry in entries)
