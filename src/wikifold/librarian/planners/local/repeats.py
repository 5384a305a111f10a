"""Find the statement that a note repeats, or the one that it corrects."""

from difflib import SequenceMatcher

from wikifold.librarian.planners.local.drafts import Draft, Entry, Reading
from wikifold.librarian.planners.local.notes import Note
from wikifold.librarian.planners.local.words import Kind

# The only words that a restatement may add or drop. Other small ones can turn it round: before and after, may and must.
_IMMATERIAL = frozenset({"a", "an", "the", "our", "that", "also", "just", "still", "so", "and", "again", "remember"})
_PAUSES = frozenset(",;:\"'“”‘’()–—…\\，、")
_ATTRIBUTION = frozenset({"wiki", "page", "accord", "note", "record"})  # stems of "according to the wiki" and so on
_ECHO = 0.8
_CORRECTS = 3.0  # the weight of shared words: two fairly rare ones


def repeated(note: Note, reading: Reading, pages: list[Draft]) -> Entry | None:
    """The statement that says the same, in nearly the same words."""
    for page in pages:
        for entry in page.entries:
            if entry.reading.stems != reading.stems or entry.reading.exact != reading.exact:
                continue
            # Two people who each say "I am on call" are not agreeing.
            same_subject = not note.is_first_person or note.speaker in entry.speakers
            if same_subject and _wording(entry.reading) == _wording(reading):
                return entry
    return None


def is_echo(note: Note, reading: Reading, pages: list[Draft]) -> bool:
    """Whether an assistant is only giving back what the wiki holds, or what it has just been told."""
    if note.sentences[0].message.role != "assistant" or not reading.stems:
        return False
    news = reading.stems - _ATTRIBUTION or reading.stems
    for page in pages:
        for entry in page.entries:
            known = entry.reading
            if (
                news.isdisjoint(known.stems)
                or len(news & known.stems) < _ECHO * len(news)
                or ("not" in known.exact) != ("not" in reading.exact)
            ):
                continue
            new_name = any(word.kind is Kind.NAME and word.stem in news - known.stems for word in reading.words)
            if not new_name and set(reading.exact) <= set(known.exact) and _in_same_order(known, reading):
                return True
    return False


def corrected(note: Note, reading: Reading, pages: list[Draft]) -> tuple[Draft, Entry] | None:
    """The statement that a note most likely corrects: it says so, or it says the same with another figure."""
    weights = {word.stem: word.weight for word in reading.words if word.weight}
    best, found = _CORRECTS - 0.01, None
    for page in pages:
        for entry in page.entries:
            shared = reading.stems & entry.reading.stems
            if len(shared) < 2:
                continue
            restates = len(shared) >= 0.6 * max(len(reading.stems), len(entry.reading.stems))
            if restates or (note.is_correction and len(shared) >= 0.3 * len(reading.stems)):
                weight = round(sum(weights[stem] for stem in shared), 3)
                if weight >= best:
                    best, found = weight, (page, entry)
    return found


def _wording(reading: Reading) -> list[str]:
    """With the signs inside it, since "!= 200" is not "= 200", nor ".5" "5"."""
    last = max((place for place, word in enumerate(reading.words) if word.kind is not Kind.MARK), default=0)
    words = (word for word in reading.words[: last + 1] if word.lower not in _IMMATERIAL)
    return [word.stem if word.kind is not Kind.MARK else word.text for word in words if word.text not in _PAUSES]


def _in_same_order(known: Reading, said: Reading) -> bool:
    first, second = ([word.stem for word in reading.words if word.weight] for reading in (known, said))
    matched = sum(block.size for block in SequenceMatcher(None, first, second).get_matching_blocks())
    return matched >= 0.5 * len(said.stems - _ATTRIBUTION)
