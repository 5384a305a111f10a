"""Erases the words from transcripts, and from all that points into their messages: quotes, cursors and journals."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sqlmodel import Session, col, select

from wikifold.base.redaction.private import drop_private, private_spans
from wikifold.base.redaction.spans import merge_spans, replace_spans
from wikifold.base.text import count_words, digest
from wikifold.store.tables import Change, Evidence, Message, Statement, Transcript, speaker_name
from wikifold.wiki.forgetting.fingerprints import MARKER, roots_of, stems_of, words_of
from wikifold.wiki.forgetting.report import ForgottenText
from wikifold.wiki.forgetting.text.eraser import ErasedSpan, Eraser, erased_part, shifted
from wikifold.wiki.forgetting.text.scan import rows_holding
from wikifold.wiki.forgetting.text.sources import Targets
from wikifold.wiki.forgetting.titles import LostWords
from wikifold.wiki.history.log import record_messages
from wikifold.wiki.pages.rewriting import changes_touching
from wikifold.wiki.transcripts.conversation import hash_as_stored, public_title
from wikifold.wiki.transcripts.intake import opening_of
from wikifold.wiki.transcripts.visibility import is_visible, visible_messages

_CONTEXT_CHARACTERS = 60


class TranscriptEraser:
    def __init__(
        self,
        session: Session,
        change: Change,
        eraser: Eraser,
        targets: Targets,
        report: ForgottenText,
        *,
        shows_words: bool,
    ) -> None:
        """The report includes the erased words only if `shows_words` is set."""
        self._session, self._change, self._eraser, self._targets = session, change, eraser, targets
        self._report, self._shows_words = report, shows_words
        self.passages: dict[str, list[str]] = defaultdict(list)  # the erased texts of several words of each transcript
        self.with_cut_quotes: dict[str, Statement] = {}  # statements whose quote was cut

    def run(self, messages_with_words: Sequence[Message]) -> None:
        session, wiki_id = self._session, self._change.wiki_id
        self._learn_speakers()
        messages: dict[str, dict[int, Message]] = defaultdict(dict)
        for message in [*messages_with_words, *(session.get_one(Message, key) for key in self._targets.spans)]:
            messages[message.transcript_id][message.number] = message
        others = (transcript.id for transcript in rows_holding(session, wiki_id, Transcript, self._eraser))
        for transcript_id in sorted({*messages, *others}):
            self._erase_transcript(session.get_one(Transcript, transcript_id), list(messages[transcript_id].values()))
        # A quote may begin or end in the middle of a word, and so hold one that its message doesn't.
        for evidence in rows_holding(session, wiki_id, Evidence, self._eraser):
            message = session.get_one(Message, (evidence.transcript_id, evidence.message))
            quote = message.content if self._eraser.spans(evidence.quote) else evidence.quote
            self._report.count("quotes", (quote, message.speaker) != (evidence.quote, evidence.speaker))
            evidence.quote, evidence.speaker = quote, message.speaker

    def _learn_speakers(self) -> None:
        speakers = select(Message.name, Message.role).join(Transcript).where(Transcript.wiki_id == self._change.wiki_id)
        for name, role in self._session.exec(speakers.distinct()):
            erased = speaker_name(name and self._eraser.speaker(name), self._eraser.role(role))
            self._eraser.speakers[speaker_name(name, role)] = erased

    def _erase_transcript(self, transcript: Transcript, messages: list[Message]) -> None:
        before = transcript.model_dump(include={"title", "external_id", "opening"})
        private = [message.content for message in messages if not self._shows_words and private_spans(message.content)]
        spans = {message.number: self._erase_message(transcript, message) for message in messages}
        self._erase_fields(transcript, has_lost_words=any(spans.values()))
        if before["title"] and (private or self.passages[transcript.id]):
            self._trim_title(transcript, private, before["title"])
        is_changed = any(erased is not None for erased in spans.values())
        if is_changed or before != transcript.model_dump(include=set(before)):
            transcript.version += 1  # its windows were measured in the old text
            record_messages(self._session, self._change, transcript)
            _shift_deleted_quotes(changes_touching(self._session, [transcript.id]), transcript.id, spans)
            self._report.transcripts_changed.append(transcript.id)

    def _erase_message(self, transcript: Transcript, message: Message) -> list[ErasedSpan] | None:
        """Erase a message. Returns the spans that its content lost, or None if nothing about it changed."""
        eraser, content = self._eraser, message.content
        spans = merge_spans([*eraser.spans(content), *self._targets.spans.get((transcript.id, message.number), [])])
        role, name = eraser.role(message.role), message.name and eraser.speaker(message.name)
        is_renamed = (role, name) != (message.role, message.name)
        if not (spans or is_renamed):
            return None
        # This hash identifies the message when its conversation is sent again.
        message.original_hash = message.original_hash or hash_as_stored(message.role, message.name, content)
        message.role, message.name, message.content = role, name, replace_spans(content, spans)
        self._report.count("speakers' names", is_renamed)
        self._report.count("messages", bool(spans))
        self.passages[transcript.id] += [text for start, end, _ in spans if count_words(text := content[start:end]) > 1]
        if spans and may_be_shown(self._session, message):
            self._report.add("messages", f"Transcript:{transcript.id}#m{message.number}", self._excerpt(content, spans))

        if transcript.next_number == message.number:
            transcript.next_offset = shifted(transcript.next_offset, spans)
        # A title that was cut from a message may end in the middle of the phrase.
        cut_title = transcript.title.removesuffix("…")
        if cut_title and (title := erased_part(cut_title, content, spans)) not in (None, cut_title):
            transcript.title = f"{title}{transcript.title[len(cut_title) :]}"
            self._report.count("conversations' titles")
        quotes = select(Evidence).filter_by(transcript_id=transcript.id, message=message.number)
        for evidence in self._session.exec(quotes).all():
            quote = erased_part(evidence.quote, content, spans) or message.content
            self._report.count("quotes", quote != evidence.quote)
            if quote != evidence.quote:
                self.with_cut_quotes[evidence.statement_id] = self._session.get_one(Statement, evidence.statement_id)
            evidence.quote, evidence.speaker = quote, message.speaker
        return spans

    def _trim_title(self, transcript: Transcript, private: list[str], old_title: str) -> None:
        """Trim a title that tells what only an erased passage said, as chat programs make theirs from all text.

        If `old_title` owes a word to such a passage, the title keeps only what the remaining messages bear out.
        """
        contents = self._session.exec(select(Message.content).filter_by(transcript_id=transcript.id)).all()
        title = public_title(transcript.title, [*private, *contents], [*map(drop_private, private), *contents]) or ""
        passages, lost_words = self.passages[transcript.id], LostWords(stems_of(contents))
        lost_words.add(old_title)
        unfounded = [word for word in words_of(old_title) if stems_of([word]) - lost_words.left]
        if roots_of(" ".join(unfounded)) & roots_of(" ".join(passages)):
            title = lost_words.trimmed(title, [])
            passages += unfounded  # pages were named after the title too
        elif (
            title
            and passages
            and not stems_of([title]) & lost_words.left
            and self._shows_words
            and is_visible(self._session, transcript.id)
        ):
            self._report.add("to_check", f"Transcript:{transcript.id}", f"Title: {title}")
        self._report.count("conversations' titles", title != transcript.title)
        transcript.title = title

    def _erase_fields(self, transcript: Transcript, *, has_lost_words: bool) -> None:
        eraser, report = self._eraser, self._report
        if eraser.spans(transcript.title):
            transcript.title = eraser.name(transcript.title)
            report.count("conversations' titles")
        if transcript.external_id and eraser.spans(transcript.external_id):
            transcript.external_id = digest(transcript.external_id)  # a marker would make different ones the same
            report.count("conversations' ids")
        if has_lost_words or eraser.spans(transcript.opening):
            query = select(Message).filter_by(transcript_id=transcript.id).order_by(col(Message.position))
            messages = self._session.exec(query).all()
            opening = opening_of([message for message in messages if not message.retired] or messages)
            transcript.opening = eraser.blank(opening)
            report.count("conversations' titles", not has_lost_words)

        def erase(text: Any) -> Any:
            is_cut = has_lost_words and text and text.endswith("…")
            return MARKER if is_cut else text and eraser.blank(text)

        if receipt := dict(transcript.receipt):
            receipt |= {key: erase(receipt[key]) for key in ("note", "error") if key in receipt}
            if left_out := receipt.get("left_out"):
                receipt["left_out"] = [
                    entry | {key: erase(entry[key]) for key in ("text", "reason")} for entry in left_out
                ]
            if pages := receipt.get("pages"):
                receipt["pages"] = [page | {"title": ""} for page in pages]  # they are looked up when it is read
            report.count("receipts", receipt != transcript.receipt)
            transcript.receipt = receipt

    def _excerpt(self, content: str, spans: list[ErasedSpan]) -> str:
        start, end, marker = spans[0]
        if not (self._shows_words and self._report.preview):
            content, end = replace_spans(content, spans), start + len(marker)
        before, after = content[max(start - _CONTEXT_CHARACTERS, 0) : start], content[end : end + _CONTEXT_CHARACTERS]
        if start > _CONTEXT_CHARACTERS:
            before = "…" + before.split(" ", 1)[-1]
        if end + _CONTEXT_CHARACTERS < len(content):
            after = after.rsplit(" ", 1)[0] + "…"
        return before + content[start:end] + after


def may_be_shown(session: Session, message: Message) -> bool:
    """Whether a message may be shown, which it may not if its arrival was undone."""
    if not message.retired:
        return True
    visible = select(Message.number).where(visible_messages(session, message.transcript_id))
    return session.exec(visible.where(Message.number == message.number)).first() is not None


def _shift_deleted_quotes(
    changes: Sequence[Change], transcript_id: str, spans: Mapping[int, list[ErasedSpan] | None]
) -> None:
    """Shift the offsets by which journals record deleted evidence, to match the erased messages."""

    def shift(entry: list[Any]) -> list[Any]:
        _, source, number, start, end = entry
        if source == transcript_id and (erased := spans.get(number)):
            return [*entry[:3], shifted(start, erased), shifted(end, erased, is_end=True)]
        return entry

    for change in changes:
        if struck := change.journal.get("struck"):
            change.journal = change.journal | {"struck": list(map(shift, struck))}
