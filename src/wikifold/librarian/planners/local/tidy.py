"""Tidy a page that has grown long: put loose statements under headings, and give a separable subject its own page."""

from itertools import pairwise

from wikifold.base.language.phrases import KeyPhrase, key_phrases, title_from
from wikifold.base.text import count_words
from wikifold.librarian.planners.local import naming, people, titles
from wikifold.librarian.planners.local.bag_of_words import BagOfWords
from wikifold.librarian.planners.local.drafts import DraftPage, DraftPages, DraftStatement, first_names
from wikifold.librarian.planners.local.similarity import Similarity

_SMALLEST_PAGE = 400  # words, on either side of a split
_LONGEST_PAGE = 3_000  # past this, even a page on one subject is split
_RUN_LENGTH = 5  # loose statements that are taken together, since those filed together are on one topic
_MAX_LOOSE = 15
_MAX_RUNS = 60
_SAME_TOPIC = 0.5


def tidy(page: DraftPage, drafts: DraftPages, similarity: Similarity) -> None:
    if page.type == "person":
        _split_off_section(page, drafts)
        return
    loose = [statement for statement in page.sections().get("", []) if not statement.by_hand]
    if len(loose) > _MAX_LOOSE:
        _regroup(loose, page, drafts, similarity)
    if not _split(page, drafts, similarity) and _word_count(page.statements) > _LONGEST_PAGE:
        _split_off_section(page, drafts)


def _movable_sections(page: DraftPage) -> dict[str, list[DraftStatement]]:
    """The sections that may move. What a person wrote stays where they put it, with the rest of its section."""
    sections = page.sections().items()
    return {
        heading: statements
        for heading, statements in sections
        if heading and not any(statement.by_hand for statement in statements)
    }


def _split_off_section(page: DraftPage, drafts: DraftPages) -> None:
    """Give the largest section a page of its own, named after both."""
    sections = _movable_sections(page)
    sections.pop(people.OTHER_NEWS, None)
    sections = {heading: statements for heading, statements in sections.items() if _names_new_subject(page, heading)}
    heading = max(sections, key=lambda heading: _word_count(sections[heading]), default=None)
    if heading and _SMALLEST_PAGE <= _word_count(sections[heading]) <= _word_count(page.statements) - _SMALLEST_PAGE:
        title = people.offshoot_title(page.title, heading)
        offshoot = drafts.find_by_title(title, page.language) or drafts.create(title, page.language, page.type)
        offshoot.parent = page
        drafts.move(sections[heading], page, offshoot, "")


def _names_new_subject(page: DraftPage, heading: str) -> bool:
    return heading.rpartition(": ")[2] not in page.title.split(": ")


def _regroup(loose: list[DraftStatement], page: DraftPage, drafts: DraftPages, similarity: Similarity) -> None:
    step = max(_RUN_LENGTH, len(loose) // _MAX_RUNS)
    runs = [loose[start:end] for start, end in pairwise([*range(0, len(loose) - step + 1, step), len(loose)])]
    groups = _cluster(runs, page, similarity)
    if len(groups) > 1:
        for group in groups:
            if heading := naming.heading_from(_phrases(group, page, similarity), page):
                drafts.move(group, page, page, heading)


def _split(page: DraftPage, drafts: DraftPages, similarity: Similarity) -> bool:
    """Move out the largest group of sections that is unlike the rest."""
    groups = _cluster(list(_movable_sections(page).values()), page, similarity)
    # The page keeps the subject that it began with, which is what links to it mean.
    groups = [group for group in groups if page.statements[0] not in group]
    for group in sorted(groups, key=_word_count, reverse=True):
        rest = [statement for statement in page.statements if statement not in group]
        if min(_word_count(group), _word_count(rest)) < _SMALLEST_PAGE:
            continue
        # New conversations could not choose between two halves that are alike.
        if similarity.topic_scores(_bag(group, page), [_bag(rest, page)])[0] >= _SAME_TOPIC:
            continue
        title = title_from(_phrases(group, page, similarity), page.language)
        if not title or drafts.find_by_title(title, page.language):
            continue
        new_page = drafts.create(title, page.language)
        new_page.parent = page
        for heading, statements in page.sections().items():
            if statements[0] in group:
                drafts.move(statements, page, new_page, heading)
        if page.may_rename and not drafts.find_by_title(narrower := titles.narrow_title(page), page.language):
            page.title = narrower
        return True
    return False


def _cluster(parts: list[list[DraftStatement]], page: DraftPage, similarity: Similarity) -> list[list[DraftStatement]]:
    """Cluster groups of statements. Each joins the cluster that it is most like on average, if alike enough."""
    clusters: list[list[DraftStatement]] = []
    members: list[list[BagOfWords]] = []
    for part in parts:
        bag = _bag(part, page)
        scores = [sum(similarity.topic_scores(bag, bags)) / len(bags) for bags in members]
        if scores and max(scores) >= _SAME_TOPIC:
            best = scores.index(max(scores))
            clusters[best] += part
            members[best].append(bag)
        else:
            clusters.append(list(part))
            members.append([bag])
    return clusters


def _phrases(statements: list[DraftStatement], page: DraftPage, similarity: Similarity) -> list[KeyPhrase]:
    phrases = key_phrases(
        ((statement.parsed.words, 1.0) for statement in statements), page.language, first_names(statements)
    )
    return naming.most_central(phrases, _bag(statements, page), similarity)


def _bag(statements: list[DraftStatement], page: DraftPage) -> BagOfWords:
    return page.bag_of("", statements)


def _word_count(statements: list[DraftStatement]) -> int:
    return sum(count_words(statement.text) for statement in statements)
