"""Whether a statement's names are its source's, and whether it gives the words to the right person."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from rapidfuzz.distance import Levenshtein, Prefix

from wikifold.base.language import english
from wikifold.base.language.lexicon import UNLISTED
from wikifold.base.language.terms import fold, stem
from wikifold.wiki.verification import cues
from wikifold.wiki.verification.reading import LIGHT, Reading, Said, Sentence, Stretch, Word, read, total_weight, zipf

_NOT_A_NAME = re.compile(
    r"(?:ing|...ed|ly|tion|sion|ment|ness|ity|ship|ance|ence|ful|ous|ive|able|ism|ure|ical|ncy|ery|ory|ogy|[^p]age|ware|ics)$"
)
# Written with capitals, but they name nothing in particular.
_TITLES = cues.folded("mr mrs ms dr prof herr frau user assistant team ai api url id ui tv")
_ORDINARY = cues.GRAMMAR | english.ENGLISH.vague | english.NUMBERS | english.TIMES | {"third", "fourth", "fifth"}
_GREETINGS = cues.folded("hi hey hello hiya dear morning thanks congrats sorry wow hallo hola salut")
_SPEECH = cues.stems("say propose suggest think believe")
_OPENS_A_PHRASE = re.compile(r"""[:"“«„(|\[]\W{0,3}$""")


def looks_like_name(plain: str) -> bool:
    """Whether a word would have its capital anywhere in an English sentence. A name has no common inflections."""
    frequency = zipf(plain, "en")
    if plain in _ORDINARY or frequency > 5.5:
        return False
    if stem(plain) in cues.REPORTING or (len(plain) > 5 and _NOT_A_NAME.search(plain)):
        return False
    if (
        any(min(zipf(plain[:cut], "en"), zipf(plain[cut:], "en")) > 4.6 for cut in range(3, len(plain) - 2))
        and frequency < 3.7
    ):
        return False  # a compound, such as "throughput"
    root = plain.removesuffix("e")
    forms = {
        f"{plain}s",
        f"{root}ed",
        f"{root}ing",
        f"{plain}ly",
        f"{plain[:-1]}ies",
        re.sub(r"(?<![aiou])s$", "", plain),
    } - {plain}
    return all(zipf(form, "en") <= max(frequency - 1.1, UNLISTED) for form in forms)


def names_in(statement: Reading) -> list[Word]:
    return [
        word
        for sentence in statement.sentences
        for index, word in enumerate(sentence.words)
        if _is_name(statement, sentence, index)
    ]


def _is_name(statement: Reading, sentence: Sentence, index: int) -> bool:
    word, language = sentence.words[index], statement.language
    if word.plain in _TITLES or word.plain in english.TIMES or word.is_negation or len(word.plain) < 2:
        return False
    if not word.text[0].isalpha() or word.text == word.text.lower():
        return word.text[0].isalpha() and word.text.isascii() and not word.plain.isalpha() and "'" not in word.plain
    if not word.weight and not word.text.isupper():
        return False
    opens = not index or _OPENS_A_PHRASE.search(statement.text[max(word.start - 4, 0) : word.start])
    if not word.text[1:].islower() or not (opens or language == "de"):
        return True
    if language == "en":
        following = sentence.words[index + 1].plain if index + 1 < len(sentence.words) else ""
        is_object_next = following in english.DETERMINERS
        return not is_object_next and (looks_like_name(word.plain) or (not index and _acts_as_person(sentence)))
    # A name is about as common in English as anywhere else, and an ordinary word is not.
    own, abroad = zipf(word.text, language), zipf(word.plain, "en")
    return word.plain.isascii() and abroad > max(own - 0.8, UNLISTED) and looks_like_name(word.plain)


def _acts_as_person(sentence: Sentence) -> bool:
    """Whether a sentence opens as "Mark believes", "Rose's" or "Bill sold his" do."""
    first, second, *_ = *sentence.words, sentence.words[0]
    if first.weight <= LIGHT or first.plain.endswith(("ing", "s")) or second is first:
        return False
    is_verb = second.plain.endswith(("s", "ed")) or second.plain in english.AUXILIARIES or second.key != second.plain
    third = sentence.words[2].key if second.plain in ("is", "has", "was") and len(sentence.words) > 2 else ""
    return (
        first.text.endswith(("'s", "’s"))
        or [word.plain for word in sentence.words[1:3]] in (["and", "his"], ["and", "her"])
        or (is_verb and not cues.PERSONAL_VERBS.isdisjoint([second.key, third]))
        or (is_verb and not sentence.plain_words.isdisjoint(["his", "her", "he", "she", "himself", "herself"]))
    )


def is_same_name(one: str, other: str, language: str) -> bool:
    """Whether two folded words are one name: in full and cut short, or with different endings."""
    shorter, longer = sorted((one, other), key=len)
    if len(shorter) > 7 and Levenshtein.distance(one, other) == 1 and (one + other).isalpha():
        return True  # a slip of the finger, put right
    shared = Prefix.similarity(one, other)
    if language == "en":
        return one == other or (len(shorter) >= 3 and shared == len(shorter) and len(longer) - shared > 1)
    return shared >= max(3, len(shorter) - (1 if len(shorter) < 6 else 2))


def unknown_names(statement: Reading, said: Stretch, is_translated: bool) -> Iterator[Word]:
    """The names in a statement that nobody said."""
    names = [word for word in names_in(statement) if word.plain not in said.plain_words]
    if not names:
        return
    initials = "".join(word.plain[0] for word in said.words if word.weight or len(word.plain) == 1)
    squeezed = "".join(word.plain for word in said.words)
    capitalised = {word.plain for word in said.words if not word.text.islower() or zipf(word.plain, "en") == UNLISTED}
    stems = {word.key for word in said.words}
    for name in names:
        if statement.language == "en" and (
            name.key in stems or name.plain.removesuffix("s") in stems or cues.MEANINGS.get(name.key) in said.keys
        ):
            continue
        alike = [other for other in capitalised if is_same_name(name.plain, other, statement.language)]
        # "Mel" is short for "Melanie", but "Tom" is not for "Tomorrow".
        if any(statement.language != "en" or len(other) < len(name.plain) or looks_like_name(other) for other in alike):
            continue
        if (name.text.isupper() and len(name.plain) > 2 and name.plain in initials) or (
            len(name.plain) > 5 and name.plain in squeezed
        ):
            continue
        if any(len(other) > 5 and other[:-1] == name.plain[: len(other) - 1] for other in capitalised):
            continue  # "Italian" for "Italy"
        if _spells_out(name, statement, said):
            continue
        if is_translated and not _survives_translation(name, statement, said):
            continue
        yield name


def _spells_out(name: Word, statement: Reading, said: Stretch) -> bool:
    """Whether the word is part of "New York City", where "NYC" was said."""
    index = statement.words.index(name)
    runs = (
        statement.words[start : start + length]
        for length in (2, 3, 4)
        for start in range(max(index - length + 1, 0), index + 1)
    )
    acronyms = {word.plain for word in said.words if word.text.isupper() and len(word.text) > 1}
    return any("".join(word.plain[0] for word in run) in acronyms for run in runs)


def _survives_translation(name: Word, statement: Reading, said: Stretch) -> bool:
    """Whether the source would have this very name. Places are translated, and other scripts respell everything."""
    is_latin = sum(word.plain.isascii() for word in said.words) > 0.8 * len(said.words)
    return is_latin and name.plain.isascii() and name is statement.words[0]


def misattributed(statement: Reading, sources: Sequence[Said], context: Sequence[Said], language: str) -> Iterator[str]:
    """The subjects of sentences whose substance was said by, or of, somebody else."""
    speakers = {said.speaker for said in (*sources, *context) if said.speaker and said.role == "user"}
    speakers |= {name for said in sources for name in _addressed(said, speakers, language)}
    for sentence in statement.sentences:
        bearers = ((word, _bearers(word, speakers)) for word in sentence.words)
        # "Grad A" and "Grad B" share a word, which tells nothing.
        named = [(word, found[0]) for word, found in bearers if len(found) == 1]
        if named:
            subject, speaker = named[0]
            claim = [word for word in sentence.content if all(word is not name for name, _ in named)]
            if _is_anothers(speaker, claim, sources, context, language, is_subject=subject in sentence.words[:2]):
                yield subject.text
                continue
        if statement.language == "en" and _takes_anothers_place(sentence, sources, language):
            yield sentence.words[0].text


def _bearers(word: Word, speakers: set[str]) -> list[str]:
    """The speakers whom a word may name. "Sam" is short for "Samira" only if nobody is called Sam."""
    found = [speaker for speaker in speakers if _names(word, speaker)]
    return [speaker for speaker in found if word.plain in re.findall(r"\w+", fold(speaker))] or found


def _addressed(said: Said, speakers: set[str], language: str) -> Iterator[str]:
    """Those who are greeted or thanked by name, and have not spoken yet."""
    for sentence in read(said.text, language).sentences:
        ends = {clause.words[-1].start for clause in sentence.clauses}
        for before, word in pairwise(sentence.words):
            is_name = before.plain in _GREETINGS and word.text.istitle() and word.weight and word.start in ends
            if is_name and not any(_names(word, speaker) for speaker in speakers):
                yield word.text


def _names(word: Word, speaker: str) -> bool:
    if word.text.islower() or word.plain in _TITLES or len(word.plain) < 2:
        return False
    return any(is_same_name(word.plain, part, "en") for part in re.findall(r"\w+", fold(speaker)))


def _is_anothers(
    speaker: str, claim: list[Word], sources: Sequence[Said], context: Sequence[Said], language: str, is_subject: bool
) -> bool:
    """Whether a claim about one speaker rests on what another said of themselves."""
    own: list[Word] = []
    others: list[Word] = []
    personal: list[Word] = []
    is_cited = any(said.speaker == speaker for said in sources)
    # Between two people, "she" is neither of them.
    is_a_pair = len({said.speaker for said in (*sources, *context)} | {speaker}) == 2
    pronouns = cues.SECOND_PERSON if is_a_pair else cues.SECOND_PERSON | cues.THIRD_PERSON
    for said in sources:
        reading = read(said.text, language)
        if said.speaker == speaker:
            if cues.AGREEMENT.search(reading.plain) or language != "en":
                return False
            own += reading.words
            continue
        is_about = False
        for sentence in reading.sentences:
            is_mine = not cues.FIRST_PERSON.isdisjoint(sentence.plain_words)
            is_named = any(_speaks_of(clause, speaker) for clause in sentence.clauses)
            is_about = is_named or (is_about and not is_mine)
            for clause in sentence.clauses:
                is_theirs = is_about or not pronouns.isdisjoint(clause.plain_words)
                own += clause.words if is_theirs else []
                if said.speaker and not is_about and (not is_theirs or "i" in clause.plain_words):
                    others += clause.words if is_mine or not sentence.is_question else []
                    personal += clause.words if is_mine else []
    rival = Stretch(personal if is_cited or not is_subject else others).weigh(claim)
    replaced = (sentence for said in context if said.is_replaced for sentence in read(said.text, language).sentences)
    if any(_speaks_of(sentence, speaker) and sentence.weigh(claim) > rival for sentence in replaced):
        return False
    before = Stretch([word for said in context if said.speaker == speaker for word in read(said.text, language).words])
    support = max(Stretch(own).weigh(claim), 0.5 * before.weigh(claim))
    if is_cited:
        return rival > 0.7 * total_weight(claim) and not support and (len(own) > 8 or claim[0].key in _SPEECH)
    return rival > support and rival > 0.1 * total_weight(claim)


def _speaks_of(clause: Stretch, speaker: str) -> bool:
    """Whether a clause has the name, and not only to address its bearer as "Hey Tom" and "Sorry about that Tom" do."""
    at = next((index for index, word in enumerate(clause.words) if _names(word, speaker)), None)
    if at is None or len(clause.words) == 1:
        return False
    before = clause.words[at - 1] if at else None
    if before and before.plain in english.ENGLISH.social:
        return False
    return at < len(clause.words) - 1 or "you" not in clause.plain_words or not (before and before.weight)


def _takes_anothers_place(sentence: Sentence, sources: Sequence[Said], language: str) -> bool:
    """Whether "Tom owns search" rests on "Tom owns billing, and Ana owns search"."""
    subject, *claim = sentence.clauses[0].content or sentence.words
    if subject is not sentence.words[0] or not claim or not looks_like_name(subject.plain):
        return False
    is_taken = False
    for said in sources:
        is_speaker = _names(subject, said.speaker)
        for other in read(said.text, language).sentences:
            is_joint = any(len(part.content) == 1 and part.has(subject) for part in other.clauses)
            for clause in other.clauses:
                if not all(map(clause.has, claim)):
                    continue
                first = clause.content[0]
                is_rival = first.text[0].isupper() and looks_like_name(first.plain) and not sentence.has(first)
                is_next = len(clause.content) > 1 and clause.content[1].key == claim[0].key
                if not is_rival or not is_next or is_joint or clause.has(subject):
                    return False
                is_taken = is_taken or not (is_speaker and cues.FIRST_PERSON & clause.plain_words)
    return is_taken
