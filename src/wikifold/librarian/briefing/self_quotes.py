"""Keeps the wiki's own text, quoted back by an agent, from being filed as if it were news."""

import re
from collections.abc import Iterable
from dataclasses import replace

from sqlmodel import Session, col, select

from wikifold.base.language.sentences import fragment_spans
from wikifold.base.redaction import find_secrets
from wikifold.base.redaction.private import private_spans
from wikifold.base.redaction.spans import merge_spans, replace_spans
from wikifold.base.text import ID_PATTERN, count_words
from wikifold.markdown.blocks import QUOTED_NOTICE, hash_text
from wikifold.markdown.links import CITATION, CITATION_AND_SPACE
from wikifold.plans.briefing import MASK, BriefedMessage
from wikifold.store.tables import Evidence, Message, Statement
from wikifold.wiki.grounding import sentence_around

_MIN_WORDS = 4
# What only Wikifold writes: a line of the contents, its markers, and the notice on a page of quotes.
_BOILERPLATE = re.compile(
    rf"^.*(?:\]\(Page:{ID_PATTERN}\)(?::.*)?|<!-- (?:end of )?page list.*|{re.escape(QUOTED_NOTICE.strip('*'))}.*)$",
    re.MULTILINE,
)
_ATTRIBUTION = r"\b(?:according to (?:the|your|our) wiki|(?:the|your|our) wiki (?:says|notes|states))\b"
# A report ends with its sentence, or where the speaker turns to what they know themselves.
_END_OF_REPORT = (
    r"[;—]|\s[-–]\s|\b(?:but|whereas|(?:al)?though)\b|(?:[,(]|\band)\s*(?:however|yet|which|so|now|I|we|in fact)\b"
)
_REPORTED = re.compile(
    rf"{_ATTRIBUTION}\W*+\w*+.*?(?:[.!?](?=\s)|$|(?={_END_OF_REPORT}))", re.IGNORECASE | re.MULTILINE
)
_SPAN_END = r"(?:(?<=[.!?:。！？：])|(?![ \t]*[\w,]))"  # not the start of a longer claim
_DECORATION = ' \t\r>-*+"“”'


def mask_self_quotes(
    session: Session, wiki_id: str, messages: list[BriefedMessage], page_texts: Iterable[str]
) -> list[BriefedMessage]:
    """Mask lines that end in our citations, whoever pasted them, and an assistant's repeats of any statement.

    A person who repeats a statement confirms it.
    `page_texts` has the pages' text that is not a statement: summaries, and hand-written blocks.
    """
    spans = {
        message.label: {
            hash_text(span): span for span in _candidate_spans(CITATION_AND_SPACE.sub("\n", message.content))
        }
        for message in messages
        if message.role == "assistant" or "Transcript:" in message.content
    }
    hashes = [text_hash for by_hash in spans.values() for text_hash in by_hash]
    known_hashes: set[str] = set()
    current_hashes: set[str] = set()
    if hashes:
        current_hashes = {hash_text(span) for text in page_texts for span in _candidate_spans(text)}
        # What this transcript itself said earlier is not a self-quote: it may be filed again after an edit.
        own_statements = select(Evidence.statement_id).where(Evidence.transcript_id == messages[0].transcript_id)
        query = select(Statement.text_hash, Statement.state).where(Statement.wiki_id == wiki_id)
        rows = session.exec(
            query.where(col(Statement.text_hash).in_(hashes), col(Statement.id).not_in(own_statements))
        ).all()
        known_hashes = current_hashes | {text_hash for text_hash, _ in rows}
        current_hashes.update(text_hash for text_hash, state in rows if state != "superseded")

    outdated = _outdated_sentences(session, messages[0].transcript_id) if messages else []
    masked = []
    for message in messages:
        content = _mask_stored_secrets(message.content)
        for sentence, was_undated in outdated:
            if message.undated or not was_undated:  # with a date at last, it may turn out to be the newer
                content = content.replace(sentence, MASK)
        repeats = {key: span for key, span in spans.get(message.label, {}).items() if key in known_hashes}
        if "Transcript:" in content:
            content = "\n".join(_mask_cited(line, repeats.values()) for line in content.split("\n"))
        if "age list" in content or "(Page:" in content or "Quoted from" in content:
            content = _BOILERPLATE.sub(MASK, content)
        if message.role == "assistant":
            # Superseded words are a stale quotation only beside other signs of one. Alone, they say it is so again.
            if MASK in content or not current_hashes.isdisjoint(repeats) or _REPORTED.search(content):
                for span in repeats.values():
                    content = re.sub(rf"(?<!\w){re.escape(span)}{_SPAN_END}", MASK, content)
            content = _REPORTED.sub(MASK, content)
        masked.append(replace(message, content=content))
    return masked


def _mask_stored_secrets(content: str) -> str:
    """Mask secrets that were stored under laxer rules. A redaction marker would be a quote that nobody said."""
    spans = [*private_spans(content), *((secret.start, secret.end) for secret in find_secrets(content))]
    return replace_spans(content, ((start, end, MASK) for start, end in merge_spans(spans, touching=True)))


def _outdated_sentences(session: Session, transcript_id: str) -> list[tuple[str, bool]]:
    """Superseded sentences that every version of an edited message has had since, and whether each was undated.

    Changing one line of a note does not say its other lines anew.
    """
    retired = session.exec(select(Message).filter_by(transcript_id=transcript_id, retired=True)).all()
    if not retired:
        return []
    by_number = {message.number: message for message in retired}
    superseded = select(Evidence).filter_by(transcript_id=transcript_id).join(Statement).filter_by(state="superseded")
    sentences = []
    for evidence in session.exec(superseded.where(col(Evidence.message).in_(by_number))):
        first = by_number[evidence.message]
        sentence = sentence_around(evidence.quote, first.content)
        versions = (later for later in retired if later.position == first.position and later.number > first.number)
        if count_words(sentence) >= _MIN_WORDS and all(sentence in version.content for version in versions):
            sentences.append((sentence, evidence.undated))
    return sentences


def _candidate_spans(content: str) -> list[str]:
    """The spans that might repeat a statement: each whole line, what follows each break in it, and its sentences."""
    spans: list[str] = []
    for line in content.split("\n"):
        fragments = list(fragment_spans(line, ":："))
        tails = [line[start:] for start, _ in fragments[1:4]]
        spans += [span.strip(_DECORATION) for span in (line, *tails, *(line[start:end] for start, end in fragments))]
    return [span for span in spans if count_words(span) >= _MIN_WORDS]


def _mask_cited(line: str, statements: Iterable[str]) -> str:
    """Mask a line up to its last citation, from the first known statement or else from its start."""
    citations = [match for match in CITATION.finditer(line) if match[1] is not None]
    if not citations:
        return line
    starts = (line.find(statement, 0, citations[0].start()) for statement in statements)
    own_words = line[: min((start for start in starts if start >= 0), default=0)]
    return (own_words if own_words.strip(_DECORATION) else "") + MASK + line[citations[-1].end() :]
