"""Find the statement that a note repeats, or the one that it corrects."""

from wikifold.librarian.planners.local.claims import only_repeats, wording
from wikifold.librarian.planners.local.drafts import DraftPage, DraftStatement, ParsedStatement
from wikifold.librarian.planners.local.notes import Note

_LEAD_IN_STEMS = 2  # as in "According to the wiki"
_MIN_CORRECTION_WEIGHT = 3.0  # the weight of shared words: two fairly rare ones


def find_repeated(note: Note, parsed: ParsedStatement, pages: list[DraftPage]) -> DraftStatement | None:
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


def is_self_quote(note: Note, parsed: ParsedStatement, pages: list[DraftPage]) -> bool:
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


def find_corrected(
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
