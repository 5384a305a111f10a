"""Decide the page and heading of each note."""

from collections import Counter
from typing import Any

from wikifold.base.language import english
from wikifold.base.language.phrases import KeyPhrase, title_from
from wikifold.base.language.words import stems_of
from wikifold.librarian.planners.local import naming
from wikifold.librarian.planners.local.conversation import ParsedConversation, is_named
from wikifold.librarian.planners.local.drafts import (
    DraftPage,
    DraftPages,
    DraftStatement,
    ParsedStatement,
    parse_statement,
)
from wikifold.librarian.planners.local.naming import Topic, find_subjects, find_topics, join_topics
from wikifold.librarian.planners.local.notes import Note
from wikifold.librarian.planners.local.selection import only_repeats, wording
from wikifold.librarian.planners.local.similarity import SUBJECT_AREAS, BagOfWords, Similarity
from wikifold.plans.edits.writes import Confirm

# On the scale of Similarity's scores.
_SAME_PAGE = 0.45
_SAME_PAGE_FOR_AN_ASIDE = 0.65
_SAME_HEADING = 0.8
_LOOSEST_HEADING = 0.4
_CONTINUITY = 0.25  # added for a page that earlier parts of the same conversation went to

_HEADINGS_COMPARED = 4
_FEW_WORDS = 12

_MIN_TURNS = 10
_ONE_AREA_SHARE = 0.6
_ONE_SHELF_SHARE = 0.85
_NEW_HEADING = 0.4  # how near an area a note must be to open a heading for it
_KNOWN_HEADING = 0.26
_NEIGHBOURING_TURNS = 4
OTHER_NEWS = "Other news"

_LEAD_IN_STEMS = 2  # as in "According to the wiki"
_MIN_CORRECTION_WEIGHT = 3.0  # the weight of shared words: two fairly rare ones


class NoteFiler:
    """Files one conversation's notes onto the drafts."""

    def __init__(
        self, conversation: ParsedConversation, drafts: DraftPages, similarity: Similarity, filed_on: list[str]
    ) -> None:
        self.conversation = conversation
        self.drafts = drafts
        self.similarity = similarity
        self.filed_on = filed_on
        self.self_quotes = 0

    def file(self, notes: list[Note]) -> None:
        notes = [note for note in notes if not self._is_known(note)]
        if not notes:
            return
        if _is_catch_up(self.conversation, notes, self.drafts, self.similarity):
            _file_by_speaker(self.conversation, notes, self.drafts, self.similarity)
            return

        topics = find_topics(self.conversation, notes, self.similarity)
        main, *side_subjects = find_subjects(topics, self.similarity, self.conversation.title)
        total = sum(topic.length for topic in topics)
        elsewhere: list[tuple[list[Topic], DraftPage | None]] = []
        for subject in side_subjects:
            combined = join_topics(subject)
            stands_alone = not self.conversation.is_spoken and (combined.announced or combined.length > total / 3)
            home = self._find_page(combined, _SAME_PAGE if stands_alone else _SAME_PAGE_FOR_AN_ASIDE)
            if home or stands_alone:
                elsewhere.append((subject, home))
            else:
                main = [*main, *subject]
        main.sort(key=topics.index)
        self._file_subject(main, self._find_page(join_topics(main), _SAME_PAGE), is_titled=True)
        for subject, home in elsewhere:
            self._file_subject(subject, home, is_titled=False)

    def _is_known(self, note: Note) -> bool:
        """Whether the note says nothing new. If a person repeated a statement, that confirms it."""
        parsed = parse_statement(note.text, note.speakers, self.conversation.language)
        if _is_self_quote(note, parsed, self.drafts.pages):
            self.self_quotes += 1
            return True
        statement = _find_repeated(note, parsed, self.drafts.pages)
        if statement is None:
            return False
        if add := self.drafts.pending_add(statement):
            add.sources += note.sources
        else:
            self.drafts.plan.confirm.append(Confirm(statement=statement.handle, sources=note.sources))
        return True

    def _find_page(self, subject: Topic, threshold: float) -> DraftPage | None:
        pages = [page for page in self.drafts.pages if page.type != "person" or self._is_about(subject, page)]
        scores = self.similarity.area_scores(subject.bag, [page.bag() for page in pages])
        for index, page in enumerate(pages):
            if page.id in self.filed_on and not subject.announced:
                scores[index] += _CONTINUITY
        # A few words can't resemble anything closely, and would make a poor page.
        if scores and max(scores) >= threshold - 0.015 * max(_FEW_WORDS - len(subject.bag.counts), 0):
            return pages[scores.index(max(scores))]
        return None

    def _is_about(self, subject: Topic, person: DraftPage) -> bool:
        if ":" in person.title:  # an offshoot, which holds one area
            return False
        name = person.title.partition(" ")[0]
        return sum(name in note.text for note in subject.notes) > len(subject.notes) / 2

    def _file_subject(self, topics: list[Topic], page: DraftPage | None, is_titled: bool) -> None:
        combined = join_topics(topics)
        corrections = {note for note in combined.notes if self._file_correction(note, page)}
        topics = [topic for topic in topics if not corrections.issuperset(topic.notes)]
        if not topics:
            return

        phrases = naming.topic_phrases(combined, self.similarity, self.conversation.title if is_titled else "")
        given_title = naming.given_title(self.conversation) if is_titled else ""
        name = given_title or title_from(phrases, self.conversation.language) or naming.fallback_title(combined)
        page = (
            page
            or self.drafts.find_by_title(name, self.conversation.language)
            or self.drafts.create(name, self.conversation.language)
        )

        former_title = page.title
        gained = self._broaden(page, phrases, given_title, len(combined.notes) - len(corrections))
        for topic in topics:
            if len(topics) > 1:
                heading = self._choose_heading(topic, page)
            elif page.statements:
                heading = given_title or naming.heading_from(gained or phrases, page, former_title) or name
                heading = heading if gained else self._choose_heading(topic, page, heading)
            else:
                heading = ""
            # A page's first topic needs no heading until there is a second.
            if heading and (loose := page.sections().get("")) and not any(statement.by_hand for statement in loose):
                self.drafts.move(loose, page, page, former_title)
            for note in topic.notes:
                if note not in corrections:
                    self._file_note(note, page, heading)

    def _broaden(
        self, page: DraftPage, phrases: list[KeyPhrase], given_title: str, statement_count: int
    ) -> list[KeyPhrase]:
        """Widen the page's title if it must, and return the phrases that it gained."""
        if (
            not page.statements
            or not page.may_rename
            or page.language is not self.conversation.language
            or page.title == given_title
        ):
            return []
        title = naming.broaden_title(page, phrases, given_title, statement_count, self.similarity)
        if self.drafts.find_by_title(title, page.language):
            return []
        gained = stems_of(title, page.language) - stems_of(page.title, page.language)
        page.title = title
        return [phrase for phrase in phrases if phrase.stems <= gained]

    def _file_note(self, note: Note, page: DraftPage, heading: str) -> None:
        # Checked again, since it may repeat or correct a note of this same conversation.
        if not self._is_known(note) and not (note.is_correction and self._file_correction(note, page)):
            self.drafts.add(page, heading, note.text, note.speakers, note.sources)

    def _file_correction(self, note: Note, home: DraftPage | None) -> bool:
        """Put a note straight after the statement that it corrects, if there is one."""
        parsed = parse_statement(note.text, note.speakers, self.conversation.language)
        pages = self.drafts.pages if note.is_correction or home is None else [home]
        if correction := _find_corrected(note, parsed, pages):
            page, statement = correction
            self.drafts.add(page, statement.heading, note.text, note.speakers, note.sources, after=statement)
        return correction is not None

    def _choose_heading(self, topic: Topic, page: DraftPage, name: str = "") -> str:
        """An existing heading that fits the topic, or else a new one. The more there are, the looser the fit."""
        sections = page.section_bags()
        nearest = sorted(sections, key=lambda heading: -topic.bag.overlap(sections[heading]))[:_HEADINGS_COMPARED]
        scores = self.similarity.topic_scores(topic.bag, [sections[heading] for heading in nearest])
        threshold = max(_SAME_HEADING - 0.04 * len(sections), _LOOSEST_HEADING)
        if scores and max(scores) >= (threshold if len(topic.notes) > 1 else threshold - 0.15):
            return nearest[scores.index(max(scores))]

        name = name or naming.heading_from(naming.topic_phrases(topic, self.similarity), page)
        stems = stems_of(name, page.language)
        matching = [heading for heading in sections if stems <= stems_of(heading or page.title, page.language)]
        return matching[-1] if matching else name


# File a catch-up between friends. It has no subject but the people in it, so each gets a page, headed by area.


def _is_catch_up(
    conversation: ParsedConversation, notes: list[Note], drafts: DraftPages, similarity: Similarity
) -> bool:
    if (
        len(conversation.turns) < _MIN_TURNS
        or conversation.is_spoken
        or conversation.chattiness < 0.5
        or naming.given_title(conversation)
    ):
        return False
    if conversation.language is not english.ENGLISH or not all(is_named(note.speaker) for note in notes):
        return False
    about_themselves = sum(note.is_first_person for note in notes) / len(notes)
    if all(
        (page := drafts.find_by_title(note.speaker, conversation.language)) and page.type == "person" for note in notes
    ):
        return about_themselves >= 0.15
    if about_themselves < 0.3:
        return False
    # Friends may also talk warmly, and at length, about one thing.
    areas = [similarity.nearest_areas(_note_bag(note, conversation), _KNOWN_HEADING) for note in notes]
    by_area = Counter(nearest[0][0] for nearest in areas if nearest)
    by_shelf = Counter(area.shelf for area in by_area.elements())
    return bool(by_area) and _largest_share(by_area) < _ONE_AREA_SHARE and _largest_share(by_shelf) < _ONE_SHELF_SHARE


def offshoot_title(title: str, heading: str) -> str:
    """The title of the page that takes over a section when a page has grown long."""
    return f"{title.partition(': ')[0]}: {heading.rpartition(': ')[2]}"


def _file_by_speaker(
    conversation: ParsedConversation, notes: list[Note], drafts: DraftPages, similarity: Similarity
) -> None:
    for speaker in dict.fromkeys(note.speaker for note in notes):
        page = drafts.find_by_title(speaker, conversation.language) or drafts.create(
            speaker, conversation.language, "person"
        )
        speaker_notes = [note for note in notes if note.speaker == speaker]
        offshoots = {
            area.name: offshoot
            for area in SUBJECT_AREAS
            if (offshoot := drafts.find_by_title(offshoot_title(speaker, area.name), page.language))
        }
        known_headings = {*page.sections(), *offshoots}
        headings: dict[Note, str] = {}
        for note in speaker_notes:
            for area, nearness in similarity.nearest_areas(_note_bag(note, conversation), _KNOWN_HEADING):
                # In a friend's news, a likeness to a technical area is more often chance.
                threshold = _NEW_HEADING + 0.14 * (area.shelf == "Engineering")
                if area.name in known_headings or nearness >= threshold:
                    headings[note] = area.name
                    known_headings.add(area.name)
                    break
        for note in speaker_notes:
            heading = headings.get(note) or _heading_nearby(note, headings)
            home, heading = (offshoots[heading], "") if heading in offshoots else (page, heading)
            drafts.add(home, heading, note.to_markdown(page_of=speaker), note.speakers, note.sources)


def _heading_nearby(note: Note, headings: dict[Note, str]) -> str:
    """The heading of the speaker's nearest note, which a remark with no clear subject most likely continues."""

    def distance(other: Note) -> float:
        return abs(other.turn - note.turn + 0.25)  # of two as near, the earlier

    nearest = min(headings, key=distance, default=None)
    return headings[nearest] if nearest and distance(nearest) <= _NEIGHBOURING_TURNS else OTHER_NEWS


def _largest_share(counts: Counter[Any]) -> float:
    return max(counts.values()) / counts.total()


def _note_bag(note: Note, conversation: ParsedConversation) -> BagOfWords:
    return BagOfWords(
        (word for sentence in note.all_sentences for word in sentence.words), conversation.language, conversation.names
    )


# Find the statement that a note repeats, or the one that it corrects.


def _find_repeated(note: Note, parsed: ParsedStatement, pages: list[DraftPage]) -> DraftStatement | None:
    """The statement that says the same, in nearly the same words."""
    for page in pages:
        for statement in page.statements:
            if statement.parsed.stems != parsed.stems or statement.parsed.exact != parsed.exact:
                continue
            # Two people who each say "I am on call" are not agreeing.
            same_subject = not note.is_first_person or note.speaker in statement.speakers
            if same_subject and wording(statement.parsed.words) == wording(parsed.words):
                return statement
    return None


def _is_self_quote(note: Note, parsed: ParsedStatement, pages: list[DraftPage]) -> bool:
    """Whether an assistant is only repeating what the wiki holds, or what it has just been told."""
    if note.sentences[0].message.role != "assistant" or not parsed.stems:
        return False
    language = note.sentences[0].language
    is_label = all(sentence.segment.is_label or sentence.text.endswith((":", "**")) for sentence in note.sentences)
    for page in pages:
        for index, statement in enumerate(page.statements):
            existing = statement.parsed
            if is_label and parsed.stems <= existing.stems:  # it makes no claim
                return True
            is_near = len(parsed.stems - existing.stems) <= _LEAD_IN_STEMS and set(parsed.exact) <= set(existing.exact)
            if is_near and only_repeats(parsed.sentences(language), existing.sentences(language), language):
                # A change is filed straight after what it changes, and going back to the older wording is news.
                return not any(_is_alike(existing, later.parsed) for later in page.statements[index + 1 : index + 2])
    return False


def _find_corrected(
    note: Note, parsed: ParsedStatement, pages: list[DraftPage]
) -> tuple[DraftPage, DraftStatement] | None:
    """The statement that a note most likely corrects: it says so, or it says the same with another figure."""
    weights = {word.stem: word.weight for word in parsed.words if word.weight}
    best_weight, best_match = _MIN_CORRECTION_WEIGHT - 0.01, None
    for page in pages:
        for statement in page.statements:
            shared = parsed.stems & statement.parsed.stems
            if len(shared) < 2:
                continue
            if _is_alike(parsed, statement.parsed) or (note.is_correction and len(shared) >= 0.3 * len(parsed.stems)):
                weight = round(sum(weights[stem] for stem in shared), 3)
                if weight >= best_weight:
                    best_weight, best_match = weight, (page, statement)
    return best_match


def _is_alike(first: ParsedStatement, second: ParsedStatement) -> bool:
    return len(first.stems & second.stems) >= 0.6 * max(len(first.stems), len(second.stems))
