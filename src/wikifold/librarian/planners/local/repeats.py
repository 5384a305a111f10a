"""Find the statement that a note repeats, or the one that it corrects."""

from wikifold.librarian.planners.local.claims import gives_back, wording
from wikifold.librarian.planners.local.drafts import DraftPage, DraftStatement, ParsedStatement
from wikifold.librarian.planners.local.notes import Note

_LEAD_IN_STEMS = 2  # as in "According to the wiki"
_CORRECTS = 3.0  # the weight of shared words: two fairly rare ones


def repeated(note: Note, reading: ParsedStatement, pages: list[DraftPage]) -> DraftStatement | None:
    """The statement that says the same, in nearly the same words."""
    for page in pages:
        for entry in page.entries:
            if entry.reading.stems != reading.stems or entry.reading.exact != reading.exact:
                continue
            # Two people who each say "I am on call" are not agreeing.
            same_subject = not note.is_first_person or note.speaker in entry.speakers
            if same_subject and wording(entry.reading.words) == wording(reading.words):
                return entry
    return None


def is_echo(note: Note, reading: ParsedStatement, pages: list[DraftPage]) -> bool:
    """Whether an assistant is only giving back what the wiki holds, or what it has just been told."""
    if note.sentences[0].message.role != "assistant" or not reading.stems:
        return False
    is_label = all(sentence.piece.is_label or sentence.text.endswith((":", "**")) for sentence in note.sentences)
    for page in pages:
        for place, entry in enumerate(page.entries):
            known = entry.reading
            if is_label and reading.stems <= known.stems:  # it makes no claim
                return True
            is_near = len(reading.stems - known.stems) <= _LEAD_IN_STEMS and set(reading.exact) <= set(known.exact)
            if is_near and gives_back(reading.words, known.words, note.sentences[0].language):
                # A change is filed straight after what it changes, and going back to the older word is news.
                return not any(_is_alike(known, later.reading) for later in page.entries[place + 1 : place + 2])
    return False


def corrected(note: Note, reading: ParsedStatement, pages: list[DraftPage]) -> tuple[DraftPage, DraftStatement] | None:
    """The statement that a note most likely corrects: it says so, or it says the same with another figure."""
    weights = {word.stem: word.weight for word in reading.words if word.weight}
    best, found = _CORRECTS - 0.01, None
    for page in pages:
        for entry in page.entries:
            shared = reading.stems & entry.reading.stems
            if len(shared) < 2:
                continue
            if _is_alike(reading, entry.reading) or (note.is_correction and len(shared) >= 0.3 * len(reading.stems)):
                weight = round(sum(weights[stem] for stem in shared), 3)
                if weight >= best:
                    best, found = weight, (page, entry)
    return found


def _is_alike(one: ParsedStatement, other: ParsedStatement) -> bool:
    return len(one.stems & other.stems) >= 0.6 * max(len(one.stems), len(other.stems))
