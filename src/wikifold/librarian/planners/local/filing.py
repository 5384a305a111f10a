"""Decide the page and heading of each note."""

from wikifold.base.language.phrases import KeyPhrase, title_from
from wikifold.base.language.words import stems_of
from wikifold.librarian.planners.local import naming, people, repeats, titles
from wikifold.librarian.planners.local.conversation import ParsedConversation
from wikifold.librarian.planners.local.drafts import DraftPage, DraftPages, read_statement
from wikifold.librarian.planners.local.meaning import Similarity
from wikifold.librarian.planners.local.notes import Note
from wikifold.librarian.planners.local.topics import Topic, find_subjects, find_topics, joined
from wikifold.plans.plan import Confirm

# On the scale of Meaning's scores.
_SAME_PAGE = 0.45
_SAME_PAGE_FOR_AN_ASIDE = 0.65
_SAME_HEADING = 0.8
_LOOSEST_HEADING = 0.4
_CONTINUITY = 0.25  # added for a page that earlier parts of the same talk went to

_HEADINGS_COMPARED = 4
_FEW_WORDS = 12


class Filing:
    """Files one talk's notes onto the drafts."""

    def __init__(self, talk: ParsedConversation, drafts: DraftPages, meaning: Similarity, filed_on: list[str]) -> None:
        self.talk = talk
        self.drafts = drafts
        self.meaning = meaning
        self.filed_on = filed_on
        self.echoes = 0

    def file(self, notes: list[Note]) -> None:
        notes = [note for note in notes if not self._is_known(note)]
        if not notes:
            return
        if people.is_catch_up(self.talk, notes, self.drafts, self.meaning):
            people.file_by_speaker(self.talk, notes, self.drafts, self.meaning)
            return

        topics = find_topics(self.talk, notes, self.meaning)
        main, *sides = find_subjects(topics, self.meaning, self.talk.title)
        total = sum(topic.length for topic in topics)
        elsewhere: list[tuple[list[Topic], DraftPage | None]] = []
        for subject in sides:
            whole = joined(subject)
            stands_alone = not self.talk.is_spoken and (whole.announced or whole.length > total / 3)
            home = self._home(whole, _SAME_PAGE if stands_alone else _SAME_PAGE_FOR_AN_ASIDE)
            if home or stands_alone:
                elsewhere.append((subject, home))
            else:
                main = [*main, *subject]
        main.sort(key=topics.index)
        self._file_subject(main, self._home(joined(main), _SAME_PAGE), is_titled=True)
        for subject, home in elsewhere:
            self._file_subject(subject, home, is_titled=False)

    def _is_known(self, note: Note) -> bool:
        """Whether the note says nothing new. If a person repeated a statement, that confirms it."""
        reading = read_statement(note.text, note.speakers, self.talk.language)
        if repeats.is_echo(note, reading, self.drafts.pages):
            self.echoes += 1
            return True
        entry = repeats.repeated(note, reading, self.drafts.pages)
        if entry is None:
            return False
        if add := self.drafts.pending(entry):
            add.sources += note.sources
        else:
            self.drafts.plan.confirm.append(Confirm(statement=entry.handle, sources=note.sources))
        return True

    def _home(self, subject: Topic, threshold: float) -> DraftPage | None:
        pages = [page for page in self.drafts.pages if page.type != "person" or self._is_about(subject, page)]
        scores = self.meaning.kinship(subject.bag, [page.bag() for page in pages])
        for index, page in enumerate(pages):
            if page.id in self.filed_on and not subject.announced:
                scores[index] += _CONTINUITY
        # A few words can't resemble anything closely, and would make a poor page.
        if scores and max(scores) >= threshold - 0.015 * max(_FEW_WORDS - len(subject.bag.counts), 0):
            return pages[scores.index(max(scores))]
        return None

    def _is_about(self, subject: Topic, person: DraftPage) -> bool:
        if ":" in person.title:  # an offshoot, which holds one field
            return False
        name = person.title.partition(" ")[0]
        return sum(name in note.text for note in subject.notes) > len(subject.notes) / 2

    def _file_subject(self, topics: list[Topic], page: DraftPage | None, is_titled: bool) -> None:
        whole = joined(topics)
        beside_their_statements = {note for note in whole.notes if self._file_correction(note, page)}
        topics = [topic for topic in topics if not beside_their_statements.issuperset(topic.notes)]
        if not topics:
            return

        phrases = naming.topic_phrases(whole, self.meaning, self.talk.title if is_titled else "")
        given = naming.given_title(self.talk) if is_titled else ""
        name = given or title_from(phrases, self.talk.language) or naming.fallback_title(whole)
        page = page or self.drafts.titled(name, self.talk.language) or self.drafts.create(name, self.talk.language)

        former_title = page.title
        gained = self._broaden(page, phrases, given, len(whole.notes) - len(beside_their_statements))
        for topic in topics:
            if len(topics) > 1:
                heading = self._heading(topic, page)
            elif page.entries:
                heading = given or naming.heading_from(gained or phrases, page, former_title) or name
                heading = heading if gained else self._heading(topic, page, heading)
            else:
                heading = ""
            # A page's first topic needs no heading until there is a second.
            if heading and (loose := page.sections().get("")) and not any(entry.by_hand for entry in loose):
                self.drafts.move(loose, page, page, former_title)
            for note in topic.notes:
                if note not in beside_their_statements:
                    self._file_note(note, page, heading)

    def _broaden(self, page: DraftPage, phrases: list[KeyPhrase], given: str, statements: int) -> list[KeyPhrase]:
        """Widen the page's title if it must, and return the phrases that it gained."""
        if not page.entries or not page.may_rename or page.language is not self.talk.language or page.title == given:
            return []
        title = titles.broadened(page, phrases, given, statements, self.meaning)
        if self.drafts.titled(title, page.language):
            return []
        gained = stems_of(title, page.language) - stems_of(page.title, page.language)
        page.title = title
        return [phrase for phrase in phrases if phrase.stems <= gained]

    def _file_note(self, note: Note, page: DraftPage, heading: str) -> None:
        # Asked again, since it may repeat or correct a note of this same talk.
        if not self._is_known(note) and not (note.is_correction and self._file_correction(note, page)):
            self.drafts.add(page, heading, note.text, note.speakers, note.sources)

    def _file_correction(self, note: Note, home: DraftPage | None) -> bool:
        """Put a note straight after the statement that it corrects, if there is one."""
        reading = read_statement(note.text, note.speakers, self.talk.language)
        pages = self.drafts.pages if note.is_correction or home is None else [home]
        if found := repeats.corrected(note, reading, pages):
            page, entry = found
            self.drafts.add(page, entry.heading, note.text, note.speakers, note.sources, after=entry)
        return found is not None

    def _heading(self, topic: Topic, page: DraftPage, name: str = "") -> str:
        """One of the page's headings if it fits, or else a new one. The more there are, the sooner one will do."""
        sections = page.section_bags()
        nearest = sorted(sections, key=lambda heading: -topic.bag.overlap(sections[heading]))[:_HEADINGS_COMPARED]
        scores = self.meaning.likeness(topic.bag, [sections[heading] for heading in nearest])
        needed = max(_SAME_HEADING - 0.04 * len(sections), _LOOSEST_HEADING)
        if scores and max(scores) >= (needed if len(topic.notes) > 1 else needed - 0.15):
            return nearest[scores.index(max(scores))]

        name = name or naming.heading_from(naming.topic_phrases(topic, self.meaning), page)
        stems = stems_of(name, page.language)
        same = [heading for heading in sections if stems <= stems_of(heading or page.title, page.language)]
        return same[-1] if same else name
