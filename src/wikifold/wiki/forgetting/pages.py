"""Scrubs what a page derived from a forgotten transcript: its summary, names and headings, in old revisions too."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from rapidfuzz import fuzz
from sqlmodel import col, select

from wikifold.base.text import count_words, name_key
from wikifold.markdown.blocks import parse
from wikifold.markdown.document import Document
from wikifold.markdown.links import plain
from wikifold.store.tables import Alias, Derivation, Revision, TimelineEntry
from wikifold.wiki import lifecycle
from wikifold.wiki.forgetting.fingerprints import has_lost_stem, is_supported_by, source_stems_of, stems_of
from wikifold.wiki.forgetting.passages import State, remember_passages, sentence_spans
from wikifold.wiki.forgetting.report import Forgotten
from wikifold.wiki.forgetting.statements import Wordings, scrub_past, scrub_present
from wikifold.wiki.forgetting.titles import (
    UNTITLED,
    LostWords,
    is_made_from,
    is_small_edit,
    title_from_content,
    vacate_topics,
)
from wikifold.wiki.history.log import history_of
from wikifold.wiki.pages.editor import SNAPSHOT_FIELDS, PageEditor, derivation_of, is_by_hand
from wikifold.wiki.pages.lookup import is_shelf_shared
from wikifold.wiki.pages.summaries import librarians_summary, replace_summary

# Per cent of two sentences' letters, in order: a word or two changed, but not another sentence on the same matter.
_SIMILAR_SCORE = 75
_CONTAINED_SCORE = 85
_FEWEST_WORDS_LEFT = 3

_FORMER_SUMMARY = "Former summary: "


def clean_summary(
    summary: str, lost_summaries: Collection[str], derivations: Sequence[Derivation], remaining_stems: set[str]
) -> str:
    """What is left of a summary. The librarian's goes or stays whole, but a person may only have touched it up.

    Then their own sentences stay, and so does one whose every stem is still on the page.
    """
    if summary in lost_summaries:
        return ""
    if any(derivation.value == summary for derivation in derivations):
        return summary
    lost = {text[start:end] for text in lost_summaries for start, end in sentence_spans(text)}
    lost = {sentence for sentence in lost if not is_supported_by(sentence, remaining_stems)}
    for start, end in reversed(list(sentence_spans(summary))):
        sentence = summary[start:end]
        if (
            not is_supported_by(sentence, remaining_stems)
            and (rest := _strip_lost_sentences(sentence, lost)) != sentence
        ):
            summary = summary[:start] + rest + (summary[end:] if rest else summary[end:].lstrip(" "))
    return summary.strip()


def _strip_lost_sentences(sentence: str, lost: Collection[str]) -> str:
    """What a person typed before or after a lost sentence, or the whole sentence if it has no lost one in it."""
    for original in sorted(lost):
        is_shorter = len(sentence) <= len(original)
        alignment = fuzz.partial_ratio_alignment(original.lower(), sentence.lower(), score_cutoff=_CONTAINED_SCORE)
        if alignment and not is_shorter:
            # Whole words, since a part of one may be a part of a name.
            before = sentence[: alignment.dest_start].rpartition(" ")[0]
            after = sentence[max(alignment.dest_end - 1, 0) :].partition(" ")[2]
            rest = f"{before} {after}".strip(" ,;:")
            sentence = rest[:1].upper() + rest[1:] if count_words(rest) >= _FEWEST_WORDS_LEFT else ""
        elif alignment or fuzz.ratio(original.lower(), sentence.lower()) >= _SIMILAR_SCORE:
            return ""
    return sentence


class ForgottenSource(NamedTuple):
    """The transcript that is being forgotten."""

    id: str
    stems: set[str]
    first_change: int  # nothing that was written before this change can have come from it


class PageScrubber:
    """Scrubs one page in two steps: `judge`, then `apply`.

    `lost_names` is shared between pages, because a merge carries a page's names and tags to another.
    """

    def __init__(self, editor: PageEditor, source: ForgottenSource, wordings: Wordings, lost_names: set[str]) -> None:
        self._editor, self._session, self._page = editor, editor.session, editor.page
        self._transcript_id, self._transcript_stems, self._first_change = source
        self._wordings, self._lost_names = wordings, lost_names
        self._remaining_stems: set[str] = set()  # the stems of what stays on the page, and of its sources
        self._source_stems: set[str] = set()
        self._lost_words = LostWords(set())
        self._lost_summaries: set[str] = set()
        self._titles: list[str] = []  # titles that the page has had, and may keep
        self._derivations = editor.derivations()
        self._revisions = history_of(self._session, self._page.id)
        self._aliases = list(self._session.exec(select(Alias.name).where(Alias.page_id == self._page.id)))
        self._states_before = self._collect_states(self._aliases)
        self._summary_changes: list[int] = []  # the changes that wrote a lost summary
        self.former_names: set[str] = set()  # the keys of the titles and aliases that it has lost

    def judge(self, report: Forgotten) -> None:
        """Decide which derived words must go."""
        session, page, document = self._session, self._page, self._editor.document
        for before, after in scrub_present(document, self._transcript_id, self._wordings):
            for statement in self._editor.statements_in(before.hash):
                lifecycle.tie(statement, (after or before).hash)
            report.add("kept_by_hand" if after else "removed", page.id, (after or before).text)
        self._source_stems = source_stems_of(session, page.id)
        self._remaining_stems = self._source_stems | stems_of(placed.block.text for placed in document.facts())
        self._judge_titles()
        for derivation in (derivation for derivation in self._derivations if derivation.kind != "title"):
            if not self._must_go(derivation):
                continue
            if derivation.kind == "summary":
                self._lost_summaries.add(derivation.value)
                self._summary_changes.append(derivation.change)
            else:
                self._lost_names.add(name_key(derivation.value))
                if derivation.kind == "alias":
                    self._lost_words.add(derivation.value, self._transcript_stems)
        self._judge_names_by_hand()

    def apply(self, report: Forgotten) -> None:
        """Remove what `judge` has marked. The caller saves the page."""
        editor, session, page = self._editor, self._session, self._page
        titles = [revision.snapshot["title"] for revision in self._revisions]
        self.former_names = {name_key(name) for name in (*titles, *self._aliases) if self._is_lost(name)}
        title_source = derivation_of(session, page.id, "title", page.title)
        former_summary = librarians_summary(editor)
        for derivation in self._derivations:
            if self._is_lost(derivation.value) or derivation.value in self._lost_summaries:
                session.delete(derivation)
                continue
            if derivation.transcript_id == self._transcript_id:
                derivation.transcript_id = None
            if self._is_lost(derivation.previous):
                derivation.previous = ""
        self._drop_names()
        for revision in self._revisions:
            if (scrubbed := self._scrub_snapshot(revision)) != revision.snapshot:
                revision.snapshot = scrubbed

        document, summary = editor.document, editor.document.summary()
        self._scrub_summary(document, editor.change.number)
        self._scrub_former_summaries(report)
        vacate_topics(document, self._is_lost)
        self._drop_headings(document)
        if former_summary and not former_summary.rests_on <= editor.wordings():
            document.set_summary("")
        if document.summary() != summary:
            report.add("withdrawn", page.id, summary)
        document.set_quoted_notice(shown=editor.has_quotes())
        is_empty = not any(document.placed()) and not page.merged_into
        had_derived_title = bool(title_source) or self._is_lost(page.title)
        if self._is_lost(page.title):
            report.add("withdrawn", page.id, page.title)
            page.title = self._choose_title(title_source, is_empty=is_empty)
        page.sqlmodel_update(self._scrub_shelf_and_tags(page.model_dump()))
        if former_summary and not document.summary():  # only now, since it may use words of the title
            replace_summary(editor, former_summary, self._wordings.lost_texts)
        self._report_words_by_hand(report)
        if is_empty and had_derived_title and page.status != "deleted":
            editor.replace_document("")
            page.status = "deleted"
            report.pages_deleted.append(page.id)
        else:
            report.pages_changed.append(page.id)
        after = self._collect_states([name for name in self._aliases if not self._is_lost(name)])
        remember_passages(session, editor.change, page.id, self._states_before, after)

    def is_given_away_by(self, label: str) -> bool:
        """Whether the label of a link to this page has words of a name that the page has lost."""
        return bool(self.former_names) and (self._is_lost(label) or self._lost_words.appear_in(label))

    def _collect_states(self, aliases: list[str]) -> list[State]:
        """The page's present state, with its aliases, and every earlier one."""
        present = self._page.model_dump(include=SNAPSHOT_FIELDS) | {"content": self._editor.document.render()}
        return [present | {"aliases": aliases}, *(revision.snapshot for revision in self._revisions)]

    def _predates_transcript(self, derivation: Derivation) -> bool:
        return derivation.change < self._first_change

    def _judge_titles(self) -> None:
        """Decide which titles must go, oldest first, since each builds on the one before."""
        titles = [title for title in self._derivations if title.kind == "title"]
        # By value, since conversations that shared a model call each have a row for the title.
        own_titles = {title.value for title in titles if title.transcript_id == self._transcript_id}
        self._lost_words = lost_words = LostWords(set(self._remaining_stems))
        for title in titles:
            if title.value in self._titles or self._predates_transcript(title):
                must_go = False
            elif title.value in own_titles:
                must_go = not is_supported_by(title.value, lost_words.left)
            else:
                must_go = has_lost_stem(title.value, self._transcript_stems, lost_words.left) or lost_words.appear_in(
                    title.value
                )
            if must_go:
                lost_words.add(title.value, None if title.value in own_titles else self._transcript_stems)
                self._lost_names.add(name_key(title.value))
            else:
                lost_words.left |= stems_of([title.value])
                self._titles.append(title.value)

    def _judge_names_by_hand(self) -> None:
        """Mark a title, heading, shelf or tag as lost if it is a person's small edit of a lost one."""
        lost = [
            derivation
            for derivation in self._derivations
            if derivation.kind != "summary" and self._is_lost(derivation.value)
        ]
        seen, titles = (
            {derivation.value for derivation in self._derivations},
            [derivation.value for derivation in lost if derivation.kind == "title"],
        )
        for revision in self._revisions if lost else ():
            state = revision.snapshot
            originals = [name_key(derivation.value) for derivation in lost if derivation.change <= revision.change]
            names = {state["shelf"], *state["tags"], *(piece.title for piece in parse(state["content"]))} - seen
            for name in (name for name in names if not is_supported_by(name, self._remaining_stems)):
                if any(is_small_edit(name_key(name), original) for original in originals):
                    self._lost_names.add(name_key(name))
            title = state["title"]
            is_suspect = originals and title not in seen and self._lost_words.appear_in(title)
            if is_suspect and any(is_made_from(title, original) for original in titles):
                self._lost_names.add(name_key(title))
                titles.append(title)
            seen |= {title, *names}

    def _must_go(self, derivation: Derivation) -> bool:
        is_own = derivation.transcript_id == self._transcript_id
        if derivation.kind == "summary":
            return is_own or not self._wordings.lost.isdisjoint(derivation.rests_on) or self._has_lost_word(derivation)
        if not is_own:
            return not self._predates_transcript(derivation) and self._has_lost_word(derivation)
        if derivation.kind == "shelf":
            from_transcript = Derivation.transcript_id == self._transcript_id
            return not is_shelf_shared(self._session, self._page.wiki_id, derivation.value, from_transcript)
        return not is_supported_by(derivation.value, self._remaining_stems)

    def _has_lost_word(self, derivation: Derivation) -> bool:
        return has_lost_stem(derivation.value, self._transcript_stems, self._remaining_stems)

    def _is_lost(self, name: str) -> bool:
        return bool(name) and (name_key(name) in self._lost_names or name_key(plain(name)) in self._lost_names)

    def _report_words_by_hand(self, report: Forgotten) -> None:
        """Report what a person wrote that may have come from the transcript. It stays, since it is theirs to change."""
        editor, page, source_stems = self._editor, self._page, self._source_stems
        filed = {statement.block_hash for statement in editor.statements if not statement.by_hand}
        blocks = [placed.block.text for placed in editor.document.facts() if placed.block.hash not in filed]
        texts = [text for text in blocks if has_lost_stem(text, self._wordings.particulars, source_stems)]
        summary = editor.document.summary()
        if editor.summary_is_by_hand() and (
            self._lost_summaries or has_lost_stem(summary, self._transcript_stems, source_stems)
        ):
            texts.append(summary)
        if is_by_hand(self._session, page.id, "title", page.title) and (
            self.former_names or has_lost_stem(page.title, self._transcript_stems, source_stems)
        ):
            texts.append(page.title)
        for text in texts:
            report.add("kept_by_hand", page.id, text)

    def _scrub_summary(self, document: Document, change: int) -> None:
        if (summary := document.summary()) and (kept := self._clean_summary(summary, change)) != summary:
            document.set_summary(kept)

    def _clean_summary(self, summary: str, change: int) -> str:
        came_later = any(summary_change <= change for summary_change in self._summary_changes)
        if came_later or summary in self._lost_summaries:
            return clean_summary(summary, self._lost_summaries, self._derivations, self._remaining_stems)
        return summary

    def _scrub_former_summaries(self, report: Forgotten) -> None:
        """Scrub the timeline entries that keep a person's summary after a repair has replaced it."""
        entries = select(TimelineEntry).filter_by(page_id=self._page.id, by_hand=False)
        entries = entries.where(col(TimelineEntry.event).startswith(_FORMER_SUMMARY))
        for entry in self._session.exec(entries).all() if self._lost_summaries else ():
            if kept := self._clean_summary(entry.event.removeprefix(_FORMER_SUMMARY), entry.change):
                entry.event = _FORMER_SUMMARY + kept
                report.add("kept_by_hand", entry.page_id, entry.event)
            else:
                self._session.delete(entry)

    def _drop_names(self) -> None:
        # A name that this page only spoke of is registered without a page.
        keys = [name_key(derivation.value) for derivation in self._derivations if derivation.kind == "alias"]
        pageless = select(Alias).filter_by(wiki_id=self._page.wiki_id, page_id=None).where(col(Alias.key).in_(keys))
        own = select(Alias).where(Alias.page_id == self._page.id)
        for alias in [*self._session.exec(own), *(self._session.exec(pageless) if keys else ())]:
            if self._is_lost(alias.name):
                self._session.delete(alias)

    def _drop_headings(self, document: Document) -> None:
        for index, piece in reversed(list(enumerate(document.pieces()))):
            if piece.level and self._is_lost(piece.title):
                document.splice(index, index + 1, [])

    def _trim_title(self, title: str) -> str:
        trimmed = self._lost_words.trimmed(title, self._titles)
        return "" if self._is_lost(trimmed) else trimmed

    def _choose_title(self, derivation: Derivation | None, *, is_empty: bool) -> str:
        """A replacement title: what is left of the lost one, an earlier one, or one made from the remaining content."""
        earlier = [title for title in self._titles if not self._is_lost(title)]
        trimmed = "" if is_empty else self._trim_title(self._page.title)
        if earlier and stems_of([trimmed]) <= stems_of(earlier[-1:]):
            return earlier[-1]
        if trimmed:
            if derivation:
                source = derivation.transcript_id
                self._editor.derive("title", trimmed, None if source == self._transcript_id else source)
            return trimmed
        title = title_from_content(self._session, self._page.id, self._editor.document.facts())
        self._editor.derive("title", title)
        return title

    def _scrub_shelf_and_tags(self, state: dict[str, Any]) -> dict[str, Any]:
        shelf = "" if self._is_lost(state["shelf"]) else state["shelf"]
        return {"shelf": shelf, "tags": [tag for tag in state["tags"] if not self._is_lost(tag)]}

    def _scrub_snapshot(self, revision: Revision) -> dict[str, Any]:
        snapshot = revision.snapshot
        document = Document(snapshot["content"])
        self._scrub_summary(document, revision.change)
        scrub_past(document, self._transcript_id, self._wordings)
        self._drop_headings(document)
        title = (
            (self._trim_title(snapshot["title"]) or UNTITLED) if self._is_lost(snapshot["title"]) else snapshot["title"]
        )
        return snapshot | self._scrub_shelf_and_tags(snapshot) | {"title": title, "content": document.render()}
