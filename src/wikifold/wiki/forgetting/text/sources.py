"""Decides which statements are removed whole, whatever their wording, and which source sentences go with them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial

from sqlmodel import Session, col, select

from wikifold.base.errors import InvalidInputError
from wikifold.base.language.lexicon import commonest_words
from wikifold.base.language.terms import STOP_WORDS
from wikifold.base.redaction.spans import replace_spans
from wikifold.base.text import count_words
from wikifold.markdown.blocks import parse
from wikifold.markdown.document import Document
from wikifold.markdown.links import CITATION_AND_SPACE, plain, refs_in
from wikifold.store.tables import Change, Evidence, Message, Page, Statement
from wikifold.wiki.forgetting.fingerprints import (
    MARKER,
    ForgottenPhrases,
    PhraseFinder,
    remember_phrase,
    roots_of,
    squash,
    stems_of,
    word_matches,
    words_of,
)
from wikifold.wiki.forgetting.text.eraser import ErasedSpan, Eraser, erased_part, sentences_of, shifted
from wikifold.wiki.forgetting.text.scan import rows_holding
from wikifold.wiki.grounding import sentence_around
from wikifold.wiki.pages.editor import current_statements
from wikifold.wiki.pages.lookup import pages_by_id

MessageKey = tuple[str, int]

# A text stands for a statement or quote if it is this much of it: people leave off a speaker's name or a date.
_WHOLE_SHARE = 0.75
_FEWEST_WORDS = 2
_WORDS_OF_A_PASSAGE = 3

_FEWEST_BYTES = 3  # three letters or digits, and fewer in scripts that say more with each
_COMMONEST = {"en": 120, "de": 40, "es": 40, "fr": 40, "pt": 40, "ru": 40, "ja": 20, "zh": 20}
_WORDS_OF_A_SENTENCE = 4
_LONGEST_CACHED = 1_000
_DIGITS_OF_A_LONG_NUMBER = 7
# Citations as they are copied from a rendered page: footnote numbers in the web view, and labels elsewhere.
_SHOWN_CITATIONS = re.compile(
    r"(?<=[^\W\d]{2}[.!?])\d{1,2}(?:,? ?\d{1,2}){0,5}$"
    r"|(?<=[.!?”。])(?:\s+[^.!?,\n]{1,60}, (?:\d{4}-\d\d-\d\d|undated)(?: \(assumed\))?(?:; from that day, .*)?)+$"
)


# The phrases that a user asks to forget: which are allowed, and finding them quickly in much text.


def phrases_in(text: str) -> list[str]:
    """What a user means by the text that they pasted: each bullet by itself, and no citations."""
    text = CITATION_AND_SPACE.sub("", text).strip()
    pieces = parse(text + "\n")
    is_list = text.startswith(("- ", "* ", "+ ")) and all(piece.kind == "item" for piece in pieces)
    phrases = [piece.text for piece in pieces] if is_list else [text]
    phrases = [_SHOWN_CITATIONS.sub("", phrase) if " " in phrase else phrase for phrase in phrases]
    for words in map(words_of, phrases):
        if len("".join(words).encode()) < _FEWEST_BYTES or len("".join(words)) < 2:
            raise InvalidInputError(
                "That text is too short to forget: give at least three letters or digits, or add the words around it."
            )
        if len(words) <= _WORDS_OF_A_SENTENCE and _common_words().issuperset(words):
            raise InvalidInputError(
                "That text is too common to forget: it would damage unrelated sentences. Add the words around it, "
                "or give the whole statement."
            )
    return phrases


def _is_distinctive(text: str) -> bool:
    """Whether a sentence is unusual enough to be erased wherever it occurs, which "Yes, I do." is not."""
    words = words_of(text)
    return len(words) >= _WORDS_OF_A_SENTENCE and not _common_words().issuperset(words)


def is_identifying_word(word: str) -> bool:
    """Whether a word from `words_of` may give its text away by itself."""
    return word.isdecimal() or (len(word) > 1 and word not in _common_words())


@cache
def _common_words() -> frozenset[str]:
    common = (word for code, count in _COMMONEST.items() for word in commonest_words(code, count))
    return STOP_WORDS.union(map(squash, common), words_of(MARKER))


class Phrases:
    """The phrases that one change erases. Their hashes are kept, so that older copies can be cleared of them too."""

    def __init__(self, session: Session, change: Change) -> None:
        self._session, self._change = session, change
        self._finder = PhraseFinder([])
        self._phrases: dict[str, set[frozenset[str]]] = defaultdict(set)  # their words, by the longest
        self._numbers: list[re.Pattern[str]] = []
        self._number_forms: set[str] = set()
        # A page's revisions share most of their lines and blocks.
        self._clean_lines: set[int] = set()
        self._spans = lru_cache(maxsize=4096)(self._find)

    def add(self, *phrases: str) -> None:
        for phrase in phrases:
            remember_phrase(self._session, self._change, phrase)
            words = words_of(phrase)
            self._phrases[max(words, key=len)].add(frozenset(words))
            if (digits := "".join(words)).isdecimal() and len(digits) >= _DIGITS_OF_A_LONG_NUMBER:
                # People group the digits of a phone or card number in any way.
                grouped = r"[\s().-]{0,2}".join(digits)
                self._numbers.append(re.compile(rf"{digits[0]}(?<![^\W_].){grouped[1:]}(?![^\W_])"))
        self._finder = ForgottenPhrases(self._session, self._change.wiki_id, since=self._change.number - 1)
        self._clean_lines.clear()
        self._spans.cache_clear()

    def remember_number_forms(self) -> None:
        for form in self._number_forms:
            remember_phrase(self._session, self._change, form)

    def __call__(self, text: str) -> list[ErasedSpan]:
        return self._spans(text) if len(text) < _LONGEST_CACHED else self._find(text)

    def _find(self, text: str) -> list[ErasedSpan]:
        numbers = [match for pattern in self._numbers for match in pattern.finditer(text)]
        self._number_forms.update(match[0] for match in numbers)
        spans = [ErasedSpan(*span) for span in self._finder.spans(text)] if self._may_hold_phrase(text) else []
        return [*spans, *(ErasedSpan(*match.span()) for match in numbers)]

    def _may_hold_phrase(self, text: str) -> bool:
        """Whether a text may hold a phrase. Substring checks are many times quicker than splitting it into words."""
        unseen = [line for line in text.split("\n") if hash(line) not in self._clean_lines]
        squashed = squash("\n".join(unseen))
        suspects = [words for longest, phrases in self._phrases.items() if longest in squashed for words in phrases]
        if not suspects:
            self._clean_lines.update(map(hash, unseen))
            return False
        squashed = squash(text)
        return any(all(word in squashed for word in words) for words in suspects)


# Decides which statements are removed whole.


@dataclass
class Targets:
    """What an erasure removes besides the words that were given."""

    statements: dict[str, Statement] = field(default_factory=dict)
    spans: dict[MessageKey, list[ErasedSpan]] = field(default_factory=lambda: defaultdict(list))  # of source sentences
    phrases: list[str] = field(default_factory=list)  # to be erased everywhere, besides those that were given
    lost_words: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # of statements, by page


def target_given_statements(
    session: Session, wiki_id: str, given: Sequence[str], eraser: Eraser, targets: Targets
) -> None:
    """Add to the targets the statements that the user gave whole, and the sentences that they were filed from."""
    lengths = [len(words_of(phrase)) for phrase in given]
    if max(lengths, default=0) < _FEWEST_WORDS:
        return

    def is_given(text: str) -> bool:
        shown = _as_shown(session, wiki_id, text)
        erased = sum(len(words_of(shown[start:end])) for start, end, _ in eraser.spans(shown))
        return erased >= max(_FEWEST_WORDS, _WHOLE_SHARE * len(words_of(shown)))

    # A bare link is shown as its page's title, which the stored text lacks.
    linking = select(Statement).where(Statement.wiki_id == wiki_id, col(Statement.text).contains("Page:"))
    suspects = [*rows_holding(session, wiki_id, Statement, eraser), *session.exec(linking)]
    named = {statement.id: statement for statement in suspects if is_given(statement.text)}
    for page in rows_holding(session, wiki_id, Page, eraser):
        blocks = {
            placed.block.hash: placed.block.text
            for placed in Document(page.content).facts()
            if eraser.spans(placed.block.text)
        }
        for statement in current_statements(session, page.id):
            # Its block may be a person's rewording, or a paragraph that it shares.
            text = blocks.get(statement.block_hash) if statement.block_hash != statement.text_hash else None
            if text and (is_given(text) or is_given(_closest_sentence(statement, text))):
                named[statement.id] = statement
    targets.statements |= named
    for evidence in session.exec(select(Evidence).where(col(Evidence.statement_id).in_(named))).all():
        _add_source(session, evidence, targets)


def unsourced_statements(session: Session, messages: Iterable[Message], eraser: Eraser) -> list[Statement]:
    """The statements whose every quote is erased. They say the same in other words."""
    erased: dict[str, int] = defaultdict(int)
    for message in messages:
        spans = [span for span in eraser.spans(message.content) if is_a_passage(message.content, span)]
        for evidence in _evidence_in(session, message) if spans else ():
            start = message.content.find(evidence.quote)
            cuts = [span._replace(marker="") for span in spans]
            remainder = replace_spans(message.content, cuts)[
                shifted(start, cuts) : shifted(start + len(evidence.quote), cuts)
            ]
            erased[evidence.statement_id] += len(words_of(remainder)) <= (1 - _WHOLE_SHARE) * len(
                words_of(evidence.quote)
            )
    sources = list(session.exec(select(Evidence.statement_id).where(col(Evidence.statement_id).in_(erased))))
    for statement_id in sources:
        erased[statement_id] -= 1
    statements = (session.get_one(Statement, key) for key, balance in erased.items() if balance == 0)
    return [statement for statement in statements if statement.reworded or not statement.by_hand]


def cut_reworded_statements(session: Session, messages: Iterable[Message], eraser: Eraser, targets: Targets) -> None:
    """Erase from statements the words that were cut from their quotes, in any order or form.

    A statement that can't be reworded is removed whole.
    """
    cut_roots: dict[str, set[str]] = defaultdict(set)  # roots, by statement
    for message in messages:
        content, spans = message.content, eraser.spans(message.content)
        for evidence in _evidence_in(session, message) if spans else ():
            start = content.find(evidence.quote)
            erased = [
                content[span.start : span.end]
                for span in spans
                if start < span.end and span.start < start + len(evidence.quote)
            ]
            remainder = f"{erased_part(evidence.quote, content, spans)} {eraser.speaker(evidence.speaker)}"
            cut_roots[evidence.statement_id] |= roots_of(
                " ".join(filter(is_identifying_word, words_of(" ".join(erased))))
            ) - roots_of(remainder)
    for statement_id, roots in cut_roots.items():
        statement = session.get_one(Statement, statement_id)
        if not roots or statement_id in targets.statements or (statement.by_hand and not statement.reworded):
            continue
        find = partial(_find_words, roots)
        wording = eraser.wording(statement.text)
        if not (word_spans := find(wording)):
            continue
        targets.lost_words[statement.page_id] += [wording[start:end] for start, end, _ in word_spans]
        cutter = Eraser(find)
        cutter.speakers = eraser.speakers
        if statement.reworded or not (rest := cutter.wording(wording)):
            targets.statements[statement_id] = statement
        else:
            eraser.force_wording(statement.text_hash, rest)


def _find_words(roots: set[str], text: str) -> list[ErasedSpan]:
    return [ErasedSpan(*word.span()) for word in next(word_matches(text)) if roots & roots_of(word[0])]


def erase_everywhere(targets: Targets, phrases: Phrases) -> bool:
    """Add the targets' texts to the phrases, since an assistant may have repeated them. False if none was added."""
    texts = [*targets.phrases, *(statement.text for statement in targets.statements.values())]
    if distinctive := list(filter(_is_distinctive, dict.fromkeys(texts))):
        phrases.add(*distinctive)
    return bool(distinctive)


def _add_source(session: Session, evidence: Evidence, targets: Targets) -> None:
    """Target the evidence's whole sentence, or only its quote if another statement rests on another part of it."""
    message = session.get_one(Message, (evidence.transcript_id, evidence.message))
    sentence = sentence_around(evidence.quote, message.content)
    others = [other.quote for other in _evidence_in(session, message) if other.statement_id not in targets.statements]
    is_shared = any(
        quote in sentence and quote not in evidence.quote and evidence.quote not in quote for quote in others
    )
    words = evidence.quote if is_shared else sentence
    start = message.content.find(words)
    targets.spans[evidence.transcript_id, evidence.message].append(
        ErasedSpan(start, start + len(words.rstrip(".!?。") or words))
    )
    targets.phrases.append(words)


def _closest_sentence(statement: Statement, paragraph: str) -> str:
    stems = stems_of([plain(statement.text)])
    return max(sentences_of(paragraph), key=lambda sentence: len(stems & stems_of([sentence])), default="")


def is_a_passage(text: str, span: ErasedSpan) -> bool:
    """Whether a span is several words, as opposed to one name or value, which a statement may well outlive."""
    return count_words(text[span.start : span.end]) >= _WORDS_OF_A_PASSAGE


def _evidence_in(session: Session, message: Message) -> Sequence[Evidence]:
    return session.exec(select(Evidence).filter_by(transcript_id=message.transcript_id, message=message.number)).all()


def _as_shown(session: Session, wiki_id: str, text: str) -> str:
    shown = plain(text)
    for page_id, page in pages_by_id(
        session, wiki_id, (ref.target for ref in refs_in(text) if ref.kind == "Page")
    ).items():
        shown = shown.replace(f"Page:{page_id}", page.title)
    return shown
