"""Keeps the librarian's summary of a page true when statements leave the page. No model is called."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlmodel import col, select

from wikifold.base.language.english import Language
from wikifold.base.language.languages import language_of
from wikifold.base.language.sentences import split_sentences
from wikifold.base.language.terms import statement_stems
from wikifold.base.text import ID_PATTERN
from wikifold.base.vocabulary import ANY_MARKER
from wikifold.markdown.document import is_relation
from wikifold.markdown.links import plain
from wikifold.store.tables import Change, Derivation, Statement
from wikifold.wiki.pages.editor import PageEditor, derivation_of

_PAGE_LINK = re.compile(f"Page:{ID_PATTERN}")
_MARKER = re.compile(ANY_MARKER)
_STATEMENTS_QUOTED = 2
_HEADINGS_LISTED = 6
_FEWEST_SUBJECTS = 2  # what is left of a list must still tell something, as "Covers mail." does not


class DerivedSummary(NamedTuple):
    text: str
    rests_on: frozenset[str]  # hashes of wordings


def librarians_summary(editor: PageEditor) -> DerivedSummary | None:
    """The page's summary, unless it has none or a person wrote it."""
    text = editor.document.summary()
    derivation = derivation_of(editor.session, editor.page.id, "summary", text) if text else None
    return DerivedSummary(text, frozenset(derivation.rests_on)) if derivation else None


def repair_summary(editor: PageEditor, taken_back: Collection[str] = ()) -> None:
    """Replace the librarian's summary if a statement that it rests on has gone.

    `taken_back` are statements that should never have been on the page. A summary may use their words unannounced.
    """
    summary = librarians_summary(editor)
    if summary is None:
        return
    is_founded = summary.rests_on <= editor.wordings()
    if not is_founded or (taken_back and _stems(summary.text) & _PageFacts(editor).words_only_in(taken_back)):
        replace_summary(editor, summary, taken_back)


def replace_summary(editor: PageEditor, former: DerivedSummary, taken_back: Collection[str] = ()) -> None:
    """Give the page what still holds of its former summary or an earlier one, whichever says more.

    Failing both, quote statements that the former rested on or, if some were `taken_back`, any statements.
    """
    page = _PageFacts(editor)
    missing = (Statement.wiki_id == editor.page.wiki_id, col(Statement.text_hash).in_(former.rests_on - page.wordings))
    lost = [*taken_back, *editor.session.exec(select(Statement.text).where(*missing))]
    basis = {key: text for key, text in page.texts.items() if key in former.rests_on}
    earlier = _earlier_summary(page, page.words_only_in(lost))
    remainder = _trim_lists(page, former.text) or _keep_sentences(page, former.text, basis, lost, earlier)
    summary = max(filter(None, [earlier, remainder]), key=lambda candidate: len(candidate.text), default=None)
    if summary is None and editor.change.author_kind != "dream":  # the Dream Cycle writes missing summaries itself
        summary = _quote_statements(basis) or (_quote_statements(page.texts) if taken_back else None)
        summary = summary or DerivedSummary("", frozenset())
    if summary and page.facts:
        summary = _keep_links(page, summary, former.text)
    editor.document.set_summary(summary.text if summary else "")
    if summary and summary.text:
        editor.session.add(
            Derivation(
                page_id=editor.page.id,
                kind="summary",
                value=editor.document.summary(),
                rests_on=sorted(summary.rests_on),
                change=editor.change.number,
            )
        )


class _PageFacts:
    """What a page states, as it stands in its editor."""

    def __init__(self, editor: PageEditor) -> None:
        self.editor = editor
        self.wordings = editor.wordings()
        self.facts = [placed for placed in editor.document.facts() if not is_relation(placed)]
        self.texts = {placed.block.hash: placed.block.text for placed in self.facts}
        # Statements that were consolidated into a paragraph keep wordings of their own.
        self.texts |= {
            statement.text_hash: statement.text
            for statement in editor.statements
            if statement.block_hash in self.texts and not statement.reworded
        }

    @property
    def language(self) -> Language:
        return language_of(" ".join(placed.block.text for placed in self.facts[:50]))

    def words_only_in(self, texts: Collection[str]) -> set[str]:
        return _stems(*texts) - _stems(*self.texts.values())


def _stems(*texts: str) -> set[str]:
    return {stem for text in texts for stem in statement_stems(_PAGE_LINK.sub(" ", text))}


def _earlier_summary(page: _PageFacts, lost_words: set[str]) -> DerivedSummary | None:
    """The latest summary whose statements are all on the page, and whose change has not been undone."""
    editor = page.editor
    of_its_change = (col(Change.wiki_id) == editor.page.wiki_id) & (col(Change.number) == Derivation.change)
    query = select(Derivation.value, Derivation.rests_on).join(Change, of_its_change)
    query = query.where(Derivation.page_id == editor.page.id, Derivation.kind == "summary")
    query = query.where(col(Change.undone_by).is_(None)).order_by(col(Derivation.id).desc())
    for text, rests_on in editor.session.exec(query).all():
        if rests_on and page.wordings.issuperset(rests_on) and not _stems(text) & lost_words:
            return DerivedSummary(text, frozenset(rests_on))
    return None


def _keep_sentences(
    page: _PageFacts, text: str, basis: dict[str, str], lost: Collection[str], earlier: DerivedSummary | None
) -> DerivedSummary | None:
    """The sentences of a model's summary that the remaining statements bear out.

    A model may tell a lost fact in other words, so every word must be accounted for.
    """
    allowed = _stems(*basis.values(), page.editor.page.title, earlier.text if earlier else "")
    allowed -= page.words_only_in(lost)
    kept_stems, lost_stems = [_stems(kept) for kept in basis.values()], [_stems(gone) for gone in lost]
    sentences = []
    for sentence in split_sentences(text):
        words = _stems(sentence)
        # The words of a lost fact may all survive, spread over other statements.
        kept_overlap = max((len(words & kept) for kept in kept_stems), default=0)
        repeats_lost = any(gone and (gone <= words or len(words & gone) >= kept_overlap) for gone in lost_stems)
        if kept_overlap and words <= allowed and not repeats_lost and not _MARKER.search(sentence):
            sentences.append(sentence)
    if not sentences:
        return None
    separator = " " if language_of(text).spaced else ""
    return DerivedSummary(separator.join(sentences), frozenset(basis) | (earlier.rests_on if earlier else frozenset()))


def _keep_links(page: _PageFacts, summary: DerivedSummary, former: str) -> DerivedSummary:
    """End a summary as the former did, if that was with links to the other parts of a split page."""
    language = page.language
    links = _PAGE_LINK.findall(former.rpartition(language.see_also.partition("{}")[0])[2])
    see_also = language.see_also.format(language.listing(links)) if links else ""
    if not see_also or not former.endswith(see_also) or any(link in summary.text for link in links):
        return summary
    return summary._replace(text=(" " if language.spaced else "").join(filter(None, [summary.text, see_also])))


def _trim_lists(page: _PageFacts, text: str) -> DerivedSummary | None:
    """Trim a list of subjects, speakers and pages, as the keyless librarian once wrote, to those still on the page."""
    language = page.language
    if language.covers.startswith("{}") or not (lists := _read_lists(language, text)):
        return None  # with no fixed opening, any sentence would pass for a list
    subjects, speakers, links = ([item for item in items if not _MARKER.search(item)] for items in lists)
    stems = {key: _stems(statement) for key, statement in page.texts.items()}
    supporting = {subject: next((key for key in stems if _stems(subject) <= stems[key]), None) for subject in subjects}
    subjects_left = {subject: key for subject, key in supporting.items() if key}
    if len(subjects_left) < min(len(lists[0]), _FEWEST_SUBJECTS):
        headings = {plain(placed.topic): placed.block.hash for placed in page.facts if placed.topic}
        subjects_left = dict(list(headings.items())[:_HEADINGS_LISTED])
    if not subjects_left:
        return None
    hashes = {statement.id: statement.text_hash for statement in page.editor.statements}
    hashes_by_speaker = {
        item.speaker: hashes[item.statement_id] for item in page.editor.evidence_of(page.editor.statements)
    }
    speakers_left = {speaker: hashes_by_speaker[speaker] for speaker in speakers if speaker in hashes_by_speaker}
    parts = ((language.covers, subjects_left), (language.said_by, speakers_left), (language.see_also, links))
    sentences = [template.format(language.listing(list(items))) for template, items in parts if items]
    rests_on = frozenset([*subjects_left.values(), *speakers_left.values()])
    return DerivedSummary((" " if language.spaced else "").join(sentences), rests_on)


def _read_lists(language: Language, text: str) -> Sequence[list[str]] | None:
    """The subjects, speakers and links of a summary that the keyless librarian wrote."""
    templates = (language.covers, language.said_by, language.see_also)
    covers, said_by, see_also = (re.escape(template).replace(r"\{\}", "(.{1,600}?)") for template in templates)
    match = re.fullmatch(f"{covers}(?: ?{said_by})?(?: ?{see_also})?", text)
    separator = f"{re.escape(language.comma)}|{re.escape(language.conjunction)}"
    return [re.split(separator, items) if items else [] for items in match.groups()] if match else None


def _quote_statements(texts: dict[str, str]) -> DerivedSummary | None:
    """A summary of the first statements of one line, since a table or a block of code can't open a page."""
    chosen = [(key, text) for key, text in texts.items() if "\n" not in text and not _MARKER.search(text)][
        :_STATEMENTS_QUOTED
    ]
    return DerivedSummary(" ".join(text for _, text in chosen), frozenset(key for key, _ in chosen)) if chosen else None
