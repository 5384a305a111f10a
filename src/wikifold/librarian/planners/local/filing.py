"""Decides the page of each note: a meeting's own, a person's, or that of its subject."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from wikifold.base.language.english import ENGLISH
from wikifold.base.language.phrases import capitalised, key_phrases
from wikifold.base.language.words import read_words, stems_of
from wikifold.librarian.planners.local import naming
from wikifold.librarian.planners.local.claims import VALUES
from wikifold.librarian.planners.local.conversation import Clause, ParsedConversation, is_named
from wikifold.librarian.planners.local.drafts import DraftPage, Drafts
from wikifold.librarian.planners.local.headings import heading_for, offshoot_title
from wikifold.librarian.planners.local.linking import relate, relate_by_names
from wikifold.librarian.planners.local.notes import Note
from wikifold.librarian.planners.local.revising import Reviser
from wikifold.librarian.planners.local.subjects import Gist, shelves

# On the scale of `Gist.likeness`.
_SAME_PAGE = 0.45
_SAME_TALK = 0.2  # below it, a note is on another matter than the rest of its conversation
_SURE_SUBJECT = 0.42
_SHELVED = 0.33  # a wrong shelf is worse than none
_LIKELY_SUBJECT = 0.27
_POSSIBLE_SUBJECT = 0.17
_NEARLY_AS_CLOSE = 0.1  # as the nearest subject
_SHARED_SUBJECT = 0.27  # added for a page on the same subject
_CONTINUITY = 0.2  # added for a page that earlier parts of the same conversation went to

_GUESSES = 3
_OPENING_CLAUSES = 6
_THEMES_TRIED = 6
_THEME_STATEMENTS = 4
_MINUTES = {"decision": "Decisions", "rule": "Decisions", "idea": "Ideas", "fact": "Noted"}
_CATCH_UP_TURNS = 10
_PERSONAL_SHELVES = ("Career", "Family and friends", "Food", "Health", "Home", "Leisure", "Travel")


class Filer:
    """Files one conversation's notes onto the drafts."""

    def __init__(self, conversation: ParsedConversation, drafts: Drafts, reviser: Reviser, filed_on: list[str]) -> None:
        self._conversation, self._drafts, self._reviser, self._filed_on = conversation, drafts, reviser, filed_on
        self._language, self._title = conversation.language, naming.given_title(conversation)
        self._meeting: DraftPage | None = None
        self._subject_of_meeting: DraftPage | None = None

    def file(self, notes: list[Note]) -> None:
        homes = self._homes([note for note in notes if not note.is_tentative])
        # In the order said, since a note may repeat or correct one before it.
        added = {}
        for note in notes:
            if not self._reviser.revise(note, homes.get(note)) and note in homes:
                page, heading = homes[note]
                added[note] = self._drafts.add(note, page, heading)
        if self._meeting:
            self._put_decisions_first(self._meeting)
        for note, statement in added.items():
            if self._meeting and self._meeting.statements:
                relate(self._meeting, statement.page, note, self._drafts)
                relate(self._meeting, self._subject_of_meeting or self._meeting, note, self._drafts)
            elif statement in statement.page.statements:
                relate_by_names(note, statement.page, self._drafts)

    def _homes(self, notes: list[Note]) -> dict[Note, tuple[DraftPage, str]]:
        if not notes:
            return {}
        if self._is_meeting():
            return self._meeting_homes(notes)
        if self._is_catch_up(notes):
            return {note: self._persons_page(note) for note in notes if _is_own_news(note)}
        return self._subject_homes(notes)

    def _gist(self, notes: Sequence[Note], context: Sequence[Clause] = (), title: str = "") -> Gist:
        clauses = [*context, *(clause for note in notes for clause in note.clauses if clause.words)]
        texts = [title] * (1 + len(clauses) // 4) + [clause.text for clause in clauses]
        words = [word for clause in clauses for word in clause.words if word.lower not in self._conversation.names]
        title_words = read_words(title, self._language)
        vector = self._drafts.meanings.mean(texts, self._language)
        return Gist([*title_words, *title_words, *words], self._language, vector, self._drafts.shelves_in_use)

    @cached_property
    def _opening(self) -> list[Clause]:
        """What was first said of substance, and answered. It names the subject, even when it holds no fact."""
        said = [
            clause for clause in self._conversation.clauses if len(clause.stems) > 1 and clause.chance("chat") < 0.5
        ]
        answers = [clause for clause in said if clause.by_assistant and clause.chance("advice") >= 0.5]
        return [clause for clause in said if not clause.by_assistant][:_OPENING_CLAUSES] + answers[
            : _OPENING_CLAUSES // 2
        ]

    # By subject

    def _subject_homes(self, notes: list[Note]) -> dict[Note, tuple[DraftPage, str]]:
        homes = {note: (self._instructions_page(), "") for note in notes if self._is_instruction(note)}
        if not (notes := [note for note in notes if note not in homes]):
            return homes
        main, *asides = self._separate_asides(notes)
        for group in (main, *asides):
            turns = {note.turn for note in group}
            context = [clause for clause in self._opening if group is main and (not asides or clause.turn in turns)]
            title = self._title if group is main else ""
            gist = self._gist(group, context, self._conversation.title if group is main else "")
            page = self._theme_page(group, context) or self._existing_page(gist, title)
            page = page or self._new_page(group, gist, title)
            home = heading_for(page, gist, title, self._drafts)
            homes |= dict.fromkeys(group, home)
        return homes

    def _is_instruction(self, note: Note) -> bool:
        """Whether a person tells their assistant how to behave, whatever the subject."""
        opening = note.clauses[0]
        is_order = self._conversation.has_assistant and not opening.by_assistant and self._language is ENGLISH
        return note.kind == "rule" and is_order and note.is_order

    def _instructions_page(self) -> DraftPage:
        return self._drafts.find_or_create(naming.STANDING_INSTRUCTIONS, self._language, "Preferences")

    def _separate_asides(self, notes: list[Note]) -> list[list[Note]]:
        """The notes on the conversation's main subject, and then each run that is clearly on another."""
        runs = [last := notes[:1]]
        for note in notes[1:]:
            alike = [self._gist([note]).likeness(self._gist(run[-_OPENING_CLAUSES:])) for run in runs]
            if not note.changes_subject:
                alike[runs.index(last)] += _SAME_TALK / 2  # a conversation tends to stay where it was
            if max(alike) >= _SAME_TALK:
                last = runs[alike.index(max(alike))]
                last.append(note)
            else:
                runs.append(last := [note])
        title = self._gist([], title=self._title)
        main = max(runs, key=lambda run: len(run) * (0.2 + max(self._gist(run).likeness(title), 0)))
        whole = self._gist(main, title=self._title)
        home, subject = self._existing_page(whole, self._title, may_broaden=False), whole.subject(_LIKELY_SUBJECT)

        def is_aside(run: list[Note]) -> bool:
            if self._conversation.has_assistant and not (run[0].changes_subject or main[0].changes_subject):
                return False  # what people tell an assistant bears on what they ask of it
            gist = self._gist(run)
            if (other := self._existing_page(gist, "", may_broaden=False)) and other is not home:
                return True
            is_clear = gist.subject(_LIKELY_SUBJECT if run[0].changes_subject else _SURE_SUBJECT)
            is_enough = len(run) > 1 or run[0].changes_subject
            return bool(is_clear and is_enough and not _is_on(gist, subject, 2 * _NEARLY_AS_CLOSE))

        asides = [run for run in runs if run is not main and is_aside(run)]
        return [[note for note in notes if not any(note in run for run in asides)], *asides]

    def _existing_page(self, gist: Gist, title: str, *, may_broaden: bool = True) -> DraftPage | None:
        """The page that fits best, among those whose titles cover the notes or can be made to."""
        drafts, subject = self._drafts, gist.subject(_LIKELY_SUBJECT)
        if title and (namesake := drafts.find(title)):
            return namesake
        drafts.find(subject)
        margin = _NEARLY_AS_CLOSE * (1 if title or gist.subject(_SURE_SUBJECT) else 2)
        fits: dict[tuple[DraftPage, str], float] = {}
        for page in drafts.pages:
            if page.type in ("person", "meeting") or page.title == naming.STANDING_INSTRUCTIONS or not page.statements:
                continue
            own = drafts.gist(page.statements, page.language, page.title)
            family = page.title.partition(": ")[0]
            common = family if family in shelves() else own.subject(_LIKELY_SUBJECT)
            is_same_subject = _is_on(gist, common, margin) or (
                family not in shelves() and not page.may_rename and _is_on(own, subject)
            )
            fit = gist.likeness(own) + _SHARED_SUBJECT * is_same_subject + _CONTINUITY * (page.id in self._filed_on)
            if not page.may_rename and subject and own.subject(_LIKELY_SUBJECT) == subject and not drafts.find(subject):
                fit = max(fit, _SAME_PAGE)  # it is that subject's page, under a title that a person chose
            is_covered = is_same_subject if family in shelves() else self._covers(page, gist, title)
            if is_covered or (not page.may_rename and is_same_subject) or self._language is not ENGLISH:
                fits[page, page.title] = fit
            elif is_same_subject and page.may_rename and not drafts.find(common):
                fits[page, common] = fit
        if not fits or max(fits.values()) < _SAME_PAGE:
            return None
        page, new_title = max(fits, key=fits.__getitem__)
        if may_broaden and new_title != page.title:
            if (loose := page.sections().get("")) and not any(statement.is_fixed for statement in loose):
                drafts.move(loose, page, page.title)
            page.title, page.is_changed = new_title, True
        return page

    def _covers(self, page: DraftPage, gist: Gist, title: str) -> bool:
        stems = stems_of(page.title, page.language)
        if title and not stems & stems_of(title, self._language):
            return False
        return 2 * len(stems & gist.weights.keys()) > len(stems)

    def _theme_page(self, notes: list[Note], context: list[Clause]) -> DraftPage | None:
        """The page of something that people keep coming back to, such as a "personal statement", and that the
        catalogue would scatter. It is made, from what other pages say of that, once there is enough."""
        if self._title or self._language is not ENGLISH:
            return None
        clauses = dict.fromkeys([*context, *(clause for note in notes for clause in note.clauses)])
        phrases = key_phrases([(clause.words, 1.0) for clause in clauses], ENGLISH, self._conversation.names)
        for phrase in (
            phrase for phrase in phrases[:_THEMES_TRIED] if len(phrase.stems) == 2 and phrase.text.islower()
        ):
            title = capitalised(phrase.text)
            if (page := self._drafts.find(title)) and page.type == "concept":
                return page
            pages = [page for page in self._drafts.pages if page.title in shelves()]
            telling = [each for page in pages for each in page.facts if phrase.text in each.text and not each.is_fixed]
            if len(telling) >= _THEME_STATEMENTS and len({statement.page for statement in telling}) > 1:
                shelf = shelves().get(self._drafts.gist(telling, ENGLISH, title).subject(_LIKELY_SUBJECT), "")
                page = self._drafts.find_or_create(title, ENGLISH, shelf)
                self._drafts.gather(telling, page)
                return page
        return None

    def _new_page(self, notes: list[Note], gist: Gist, title: str) -> DraftPage:
        subject = gist.subject(_LIKELY_SUBJECT)
        shelf = shelves().get(gist.subject(_SHELVED) if title else subject, "")
        # A fair guess that has a page is better than a page for one remark.
        guesses = (name for name, score in islice(gist.subjects.items(), _GUESSES) if score >= _POSSIBLE_SUBJECT)
        title = title or subject or next(filter(self._drafts.find, guesses), "")
        title = title or naming.key_phrase(notes, self._opening, self._language, self._conversation.names)
        return self._drafts.find_or_create(title, self._language, shelf)

    # A meeting wanders over many subjects, and what is said in it makes most sense together.

    def _is_meeting(self) -> bool:
        conversation = self._conversation
        if self._drafts.minutes_among(self._filed_on):
            return True
        if conversation.has_assistant or len(conversation.people) < 2:
            return False
        is_called_one = not naming.MEETINGS.isdisjoint(conversation.title.lower().split())
        return conversation.is_verbatim or is_called_one or (conversation.is_long and len(conversation.people) > 2)

    def _meeting_homes(self, notes: list[Note]) -> dict[Note, tuple[DraftPage, str]]:
        """What was settled or left open goes on the meeting's page, and what was learnt on its subject's."""
        drafts, conversation, language = self._drafts, self._conversation, self._language
        meeting = drafts.minutes_among(self._filed_on)
        subjects = [page.title for page in drafts.pages if page.type == "concept" and page.statements]
        theme = naming.theme(conversation, subjects)
        title = naming.meeting_title(conversation, theme)
        self._meeting = meeting = meeting or drafts.find_or_create(title, language, "Meetings", "meeting")
        homes = {note: (meeting, _MINUTES.get(note.kind, "") if language is ENGLISH else "") for note in notes}
        facts = [note for note in notes if note.kind == "fact"]
        if not conversation.is_verbatim and not conversation.is_long:
            return homes | self._subject_homes(facts) if facts and len(facts) < len(notes) else homes
        if facts := [note for note in facts if note.stems & stems_of(theme, language)]:
            homes |= dict.fromkeys(facts, (self._new_page(facts, self._gist(facts), theme), ""))
        if theme and (subject := drafts.find(theme)) and subject.statements:
            self._subject_of_meeting = subject
        return homes

    def _put_decisions_first(self, meeting: DraftPage) -> None:
        """Sections come in the order in which they were begun, so what was noted earlier moves to a new one."""
        sections = meeting.sections()
        self._drafts.plan.add.sort(key=lambda edit: edit.page == meeting.id and edit.heading != "Decisions")
        if "Decisions" in sections and (noted := [each for each in sections.get("Noted", []) if not each.is_fixed]):
            self._drafts.move(noted, meeting, "Also noted", together=True)

    # A catch-up between friends has no subject but the people in it.

    def _is_catch_up(self, notes: list[Note]) -> bool:
        conversation = self._conversation
        if conversation.has_assistant or self._title or not all(map(is_named, conversation.people)):
            return False
        if len(conversation.turns) < _CATCH_UP_TURNS:
            return False
        if all((page := self._drafts.find(name)) and page.type == "person" for name in conversation.people):
            return True
        if sum(note.is_first_person for note in notes) < len(notes) / 3:
            return False
        on_shelves = [shelves().get(self._gist([note]).subject(_LIKELY_SUBJECT)) for note in notes]
        is_sociable = sum(clause.chance("chat") for clause in conversation.clauses) > len(conversation.clauses) / 2
        return is_sociable and 3 * sum(shelf in _PERSONAL_SHELVES for shelf in on_shelves) >= len(notes)

    def _persons_page(self, note: Note) -> tuple[DraftPage, str]:
        page = self._drafts.find_or_create(note.message.speaker, self._language, "People", "person")
        gist = self._gist([note])
        known = [name for name in page.sections() if _is_on(gist, name) and gist.subjects[name] >= _LIKELY_SUBJECT]
        heading = max(known, key=gist.subjects.__getitem__, default=gist.subject(_SURE_SUBJECT))
        offshoot = self._drafts.find(offshoot_title(page.title, heading)) if heading else None
        return (offshoot, "") if offshoot else (page, heading)


def _is_own_news(note: Note) -> bool:
    """Whether a friend tells of their own life, and is not praising or advising the other."""
    words = [word for clause in note.clauses for word in clause.words]
    has_particulars = any(word.kind in VALUES and word.lower not in note.conversation.names for word in words)
    if any(word.lower in note.conversation.language.second_person for word in words) and note.kind != "task":
        return has_particulars and note.is_first_person
    return (has_particulars and not note.is_order) or (
        note.is_first_person and sum(word.is_topical for word in words) > 2
    )


def _is_on(gist: Gist, subject: str, margin: float = _NEARLY_AS_CLOSE) -> bool:
    """Whether a subject of the catalogue is the nearest one, or nearly so."""
    nearest = next(iter(gist.subjects.values()), 0)
    return subject in gist.subjects and gist.subjects[subject] >= max(nearest - margin, _LIKELY_SUBJECT - margin)
