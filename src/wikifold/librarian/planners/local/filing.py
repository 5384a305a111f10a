"""Decide the page and heading of each note."""

from wikifold.base.language.phrases import KeyPhrase, title_from
from wikifold.base.language.words import stems_of
from wikifold.librarian.planners.local import naming, people, repeats, titles
from wikifold.librarian.planners.local.conversation import ParsedConversation
from wikifold.librarian.planners.local.drafts import DraftPage, DraftPages, parse_statement
from wikifold.librarian.planners.local.notes import Note
from wikifold.librarian.planners.local.similarity import Similarity
from wikifold.librarian.planners.local.topics import Topic, find_subjects, find_topics, join_topics
from wikifold.plans.edits.sourced import Confirm

# On the scale of Similarity's scores.
_SAME_PAGE = 0.45
_SAME_PAGE_FOR_AN_ASIDE = 0.65
_SAME_HEADING = 0.8
_LOOSEST_HEADING = 0.4
_CONTINUITY = 0.25  # added for a page that earlier parts of the same conversation went to

_HEADINGS_COMPARED = 4
_FEW_WORDS = 12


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
        if people.is_catch_up(self.conversation, notes, self.drafts, self.similarity):
            people.file_by_speaker(self.conversation, notes, self.drafts, self.similarity)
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
        if repeats.is_self_quote(note, parsed, self.drafts.pages):
            self.self_quotes += 1
            return True
        statement = repeats.find_repeated(note, parsed, self.drafts.pages)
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
        title = titles.broaden_title(page, phrases, given_title, statement_count, self.similarity)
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
        if correction := repeats.find_corrected(note, parsed, pages):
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
