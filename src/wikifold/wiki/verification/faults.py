"""What a statement says that its sources do not."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from wikifold.base.text import shorten
from wikifold.markdown.links import CITATION
from wikifold.markdown.tasks import without_checkbox
from wikifold.wiki.verification import dates, names, polarity
from wikifold.wiki.verification.cues import GRAMMAR
from wikifold.wiki.verification.quantities import Quantity, is_amount, read_quantities, unsupported_quantities
from wikifold.wiki.verification.reading import (
    LIGHT,
    Reading,
    Said,
    Sentence,
    Stretch,
    Word,
    detect_language,
    read,
    total_weight,
    with_letters_joined,
)

_ADVICE = {
    "name": "the cited messages don't say this of “{}”",
    "number": "the number in “{}” is not in the cited messages",
    "unit": "the cited messages give “{}” another unit",
    "date": "the date “{}” doesn't follow from the cited messages",
    "negation": "“{}” says the opposite of the cited messages",
    "certainty": "“{}” gives as settled what was only guessed, suggested or asked",
    "substance": "the cited messages don't say “{}”",
}
# Links and addresses are checked letter by letter elsewhere.
_NOT_PROSE = re.compile(
    r"\b(?:Page|Transcript|Wiki):[\w#-]+|(?<=\])\([^\s()]*\)|\b[a-z]{2,10}://\S+|^[ \t]*(?:```|~~~).*|\((?=owner:|due:)"
    r"|\b(?:owner|due):(?=[^()\n]*\)\Z)|\[forgotten\]",
    re.MULTILINE,
)

# Words are refused if those that nobody said outweigh twice those that were said, by more than this margin.
_SENTENCE_MARGIN = 1.5
_CLAUSE_MARGIN = 4.5


@dataclass(frozen=True)
class Fault:
    kind: str  # name, number, unit, date, negation, certainty or substance
    words: str
    cause: str = ""  # the words that led to it. They may be another transcript's, so only a planner is told

    def __str__(self) -> str:
        return _ADVICE[self.kind].format(shorten(self.words, 100))


def prose_of(text: str) -> str:
    """A statement's own words, without its checkbox, citations and addresses."""
    return _NOT_PROSE.sub(" ", CITATION.sub("", without_checkbox(text))).strip()


def find_faults(
    text: str, sources: Sequence[Said], context: Sequence[Said] = (), known: Iterable[str] = ()
) -> list[Fault]:
    """What the text claims beyond the messages that it cites and those just before. Known names may be used freely."""
    messages = [*context, *sources]
    prose, is_task = prose_of(text), without_checkbox(text) != text
    language = detect_language("\n".join(said.text[:400] for said in (*sources, *context)))
    statement = read(prose, detect_language(prose, language))
    if statement.language != language and _shares_words(statement, messages):
        language = statement.language
    is_translated = statement.language != language
    cited, before = ([read(said.text, language) for said in group] for group in (sources, context))
    free = read("\n".join([*known, *dict.fromkeys(said.speaker for said in messages)]), statement.language)
    said = Stretch([word for reading in (*cited, *before, free) for word in reading.words])

    faults = [Fault("name", word.text) for word in names.unknown_names(statement, said, is_translated)]
    faults += [Fault("date", words) for words in dates.unsupported_dates(prose, statement.language, messages, language)]
    faults += _number_faults(statement, messages, language, free.text)
    if is_translated:
        faults += [Fault("negation", words) for words in polarity.adds_denial_in_translation(statement, cited + before)]
    else:
        faults += [Fault("name", words) for words in names.misattributed(statement, sources, context, language)]
        replaced = [read(said.text, language) for said in context if said.is_replaced]
        reversals = polarity.reversed_words(statement, cited, before, replaced, is_task)
        faults += [Fault("negation", words, cause) for words, cause in reversals]
        if not is_task:
            faults += [
                Fault("certainty", words) for words in polarity.overstated_words(statement, sources, context, language)
            ]
        faults += [Fault("substance", words) for words in _unsaid(statement, said, cited, free)]
    return list(dict.fromkeys(faults))


def _shares_words(statement: Reading, messages: Sequence[Said]) -> bool:
    """Whether the messages have the statement's ordinary words, as they do when they mix languages."""
    words = [word for word in statement.content if not word.text[0].isupper() and not word.text[0].isdigit()]
    said = Stretch([word for said in messages for word in read(said.text, statement.language).words])
    return sum(word.plain in said.plain_words for word in words) > 0.6 * len(words)


def _number_faults(statement: Reading, messages: Sequence[Said], language: str, known: str) -> Iterator[Fault]:
    claimed = read_quantities(dates.read_dates(statement.text, statement.language).rest, statement.language)
    if all(quantity.is_loose and not quantity.words.startswith("one ") for quantity in claimed):
        return
    said = list(read_quantities(known, language))
    for message in messages:
        mentions = dates.read_dates(message.text, language)
        said += read_quantities(mentions.rest, language)
        days = tuple(named.day for _, readings in mentions.dates for named in readings if named.day)
        said.append(Quantity("", days, is_loose=True))
    # A statement may count what it goes on to list: "two options: Redis and Postgres".
    if listed := statement.text.partition(": ")[2]:
        said.append(Quantity("", (len(re.split(r",? (?:and|or) |[,;] ", listed)),), is_loose=True))
    claimed = [
        quantity
        for quantity in claimed
        if not (quantity.values and 1900 < quantity.values[0] < 2100 and re.match(r"\d{4}(?!\d)", quantity.words))
        or not dates.supports_year(quantity.values[0], messages, language)
    ]
    yield from (Fault(kind, words) for kind, words in unsupported_quantities(claimed, said))


def _unsaid(statement: Reading, said: Stretch, sources: Sequence[Reading], free: Stretch) -> Iterator[str]:
    """The sentences of which little was said, and the clauses that add a claim."""
    cited = Stretch([word for reading in sources for word in reading.words])
    for sentence in statement.sentences:
        # Numbers and dates have checks of their own, and a known name neither claims nor proves anything.
        rest = dates.read_dates(with_letters_joined(sentence.text), statement.language).rest
        words = [
            word
            for word in sentence.content
            if word.plain not in free.plain_words
            and word.plain in rest
            and (said.has(word) or not is_amount(word.plain, statement.language))
        ]
        unsaid = [word for word in words if not _was_said(word, said, statement.language)]
        missing, found = _weigh(unsaid), _weigh(words) - _weigh(unsaid)
        # What is only in the messages before counts for half.
        found_in_source = _weigh(word for word in words if _was_said(word, cited, statement.language))
        is_baseless = not found and total_weight(unsaid) > 2 * LIGHT
        is_baseless = is_baseless and not any(word.plain[0].isdigit() for word in sentence.words)
        if missing - found - found_in_source > _SENTENCE_MARGIN or is_baseless:
            yield sentence.text
            continue
        starts, new = {word.start for word in words}, {word.start for word in unsaid}
        for clauses in _claims(sentence):
            claim = [word for word in clauses if word.start in starts]
            missing = _weigh(word for word in claim if word.start in new)
            if missing - 2 * (_weigh(claim) - missing) > _CLAUSE_MARGIN:
                yield statement.text[claim[0].start : claim[-1].start + len(claim[-1].text)]
                break


def _weigh(words: Iterable[Word]) -> float:
    """The words' weight. Much small talk is all light words, so here they count double."""
    return sum({word.key: 2 * LIGHT if word.weight == LIGHT else word.weight for word in words}.values())


def _claims(sentence: Sentence) -> Iterator[list[Word]]:
    """Each stretch of up to three clauses, unless it opens as a comment on the rest does: ", showing her care"."""
    for start, first in enumerate(sentence.clauses):
        if not start or not first.words[0].plain.endswith("ing"):
            for end in range(start + 1, min(start + 3, len(sentence.clauses)) + 1):
                yield [word for clause in sentence.clauses[start:end] for word in clause.content]


def _was_said(word: Word, said: Stretch, language: str) -> bool:
    if said.has(word):
        return True
    if language == "en":
        # "Comp" for "competition", and "art" for "artwork".
        starts = (word.plain[:length] for length in (3, 4) if len(word.plain) > length + 2)
        is_an_end = len(word.plain) > 3 and f"{word.plain} " in f"{said.letters} "  # "zone" for "timezone"
        return is_an_end or any(start in said.plain_words and start not in GRAMMAR for start in starts)
    # Compounds, and prefixes such as the German "ge".
    return any(word.plain[start : start + 5] in said.letters for start in range(len(word.plain) - 4))
