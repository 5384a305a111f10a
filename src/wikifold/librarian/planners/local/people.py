"""File a catch-up between friends. It has no subject but the people in it, so each gets a page, headed by field."""

from collections import Counter
from typing import Any

from wikifold.base.language import english
from wikifold.librarian.planners.local import naming
from wikifold.librarian.planners.local.bag_of_words import BagOfWords
from wikifold.librarian.planners.local.conversation import ParsedConversation, is_named
from wikifold.librarian.planners.local.drafts import DraftPages
from wikifold.librarian.planners.local.fields import FIELDS
from wikifold.librarian.planners.local.meaning import Similarity
from wikifold.librarian.planners.local.notes import Note

_FEWEST_TURNS = 10
_ONE_FIELD = 0.6
_ONE_SHELF = 0.85
_NEW_HEADING = 0.4  # how near a field a note must be to open a heading for it
_KNOWN_HEADING = 0.26
_NEIGHBOURING_TURNS = 4
OTHER_NEWS = "Other news"


def is_catch_up(talk: ParsedConversation, notes: list[Note], drafts: DraftPages, meaning: Similarity) -> bool:
    if len(talk.turns) < _FEWEST_TURNS or talk.is_spoken or talk.chattiness < 0.5 or naming.given_title(talk):
        return False
    if talk.language is not english.ENGLISH or not all(is_named(note.speaker) for note in notes):
        return False
    about_themselves = sum(note.is_first_person for note in notes) / len(notes)
    if all((page := drafts.titled(note.speaker, talk.language)) and page.type == "person" for note in notes):
        return about_themselves >= 0.15
    if about_themselves < 0.3:
        return False
    # Friends may also talk warmly, and at length, about one thing.
    fields = [meaning.nearest_fields(_bag(note, talk), _KNOWN_HEADING) for note in notes]
    by_field = Counter(nearest[0][0] for nearest in fields if nearest)
    by_shelf = Counter(field.shelf for field in by_field.elements())
    return bool(by_field) and _largest_share(by_field) < _ONE_FIELD and _largest_share(by_shelf) < _ONE_SHELF


def offshoot_title(title: str, heading: str) -> str:
    """Of the page that takes over a section when a page has grown long."""
    return f"{title.partition(': ')[0]}: {heading.rpartition(': ')[2]}"


def file_by_speaker(talk: ParsedConversation, notes: list[Note], drafts: DraftPages, meaning: Similarity) -> None:
    for speaker in dict.fromkeys(note.speaker for note in notes):
        page = drafts.titled(speaker, talk.language) or drafts.create(speaker, talk.language, "person")
        own = [note for note in notes if note.speaker == speaker]
        offshoots = {
            f.name: found for f in FIELDS if (found := drafts.titled(offshoot_title(speaker, f.name), page.language))
        }
        known = {*page.sections(), *offshoots}
        clear: dict[Note, str] = {}
        for note in own:
            for field, nearness in meaning.nearest_fields(_bag(note, talk), _KNOWN_HEADING):
                # In a friend's news, a likeness to a technical field is more often chance.
                needed = _NEW_HEADING + 0.14 * (field.shelf == "Engineering")
                if field.name in known or nearness >= needed:
                    clear[note] = field.name
                    known.add(field.name)
                    break
        for note in own:
            heading = clear.get(note) or _heading_nearby(note, clear)
            home, heading = (offshoots[heading], "") if heading in offshoots else (page, heading)
            drafts.add(home, heading, note.worded(page_of=speaker), note.speakers, note.sources)


def _heading_nearby(note: Note, headings: dict[Note, str]) -> str:
    """A remark that names no field most likely goes on about what the speaker said around it."""

    def distance(other: Note) -> float:
        return abs(other.turn - note.turn + 0.25)  # of two as near, the earlier

    nearest = min(headings, key=distance, default=None)
    return headings[nearest] if nearest and distance(nearest) <= _NEIGHBOURING_TURNS else OTHER_NEWS


def _largest_share(counts: Counter[Any]) -> float:
    return max(counts.values()) / counts.total()


def _bag(note: Note, talk: ParsedConversation) -> BagOfWords:
    return BagOfWords((word for sentence in note.all_sentences for word in sentence.words), talk.language, talk.names)
