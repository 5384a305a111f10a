"""File a catch-up between friends. It has no subject but the people in it, so each gets a page, headed by area."""

from collections import Counter
from typing import Any

from wikifold.base.language import english
from wikifold.librarian.planners.local import naming
from wikifold.librarian.planners.local.bag_of_words import BagOfWords
from wikifold.librarian.planners.local.conversation import ParsedConversation, is_named
from wikifold.librarian.planners.local.drafts import DraftPages
from wikifold.librarian.planners.local.notes import Note
from wikifold.librarian.planners.local.similarity import Similarity
from wikifold.librarian.planners.local.subject_areas import SUBJECT_AREAS

_MIN_TURNS = 10
_ONE_AREA_SHARE = 0.6
_ONE_SHELF_SHARE = 0.85
_NEW_HEADING = 0.4  # how near an area a note must be to open a heading for it
_KNOWN_HEADING = 0.26
_NEIGHBOURING_TURNS = 4
OTHER_NEWS = "Other news"


def is_catch_up(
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


def file_by_speaker(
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
