"""Hashes of the sentences and names that a forgetting took from a page, by which a stale copy of it is cleaned."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from sqlalchemy import ColumnElement, and_, or_
from sqlmodel import Session, col, insert, select

from wikifold.base.language.sentences import fragment_spans
from wikifold.base.language.terms import STOP_WORDS
from wikifold.base.text import ID_PATTERN
from wikifold.base.vocabulary import SECTIONS
from wikifold.markdown.blocks import Piece, parse
from wikifold.markdown.links import CITATION, HEADING_IN_LINK
from wikifold.store.tables import Change, Page, Revision, TimelineEntry
from wikifold.store.tables.copies import Properties
from wikifold.store.tables.wikis import Fingerprint
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.forgetting.fingerprints import hash_words, words_of
from wikifold.wiki.pages.rewriting import rewrite_page

# A page's or a wiki's `content`, with any of `title`, `shelf`, `tags` and `aliases`.
State = Mapping[str, Any]

USUAL_HEADINGS = set(SECTIONS)
RUN_WORDS = 6  # so many words in a row are no coincidence, and too many to guess
LONGEST_COMPARED = 60  # words. Longer sentences are known by their runs alone

# Where a line may merely have been wrapped: the next one is no blank line, bullet, heading or table row.
_SOFT_BREAK = re.compile(r"(?<![|\r\n])\r?\n(?![ \t>]*+(?:[-*+] |\d{1,2}[.)] |#+ |[|\r\n]|\Z))[ \t>]*")
_WRAPPED_CITATION = re.compile(r"\[[^\[\]]{0,200}\]\(Transcript:")
# Ids differ between a wiki and its copies, and a file spells a link in its own way.
_LINK_TARGET = re.compile(r"\]\([^()\s]{0,2000}\)|\b(?:Page|Wiki):\w+")

_LINK = re.compile(
    # By its id, or by its address in the web view.
    rf"\[(?P<label>(?:\\.|[^\[\]\\\n]){{1,600}})\]\(<?(?:Page:|[^()\s]{{0,300}}/pages/)(?P<id>{ID_PATTERN})[^()\n]{{0,300}}\)"
    # By its file, in a folder.
    r"|\[(?P<text>(?:\\.|[^\[\]\\\n]){1,600})\]\((?P<file>[^()\s:]{1,900})\.md(?:#[^()\s]{0,300})?\)"
    r"|!?\[\[(?P<title>[^\[\]|\n]{1,300}?)(?:\\?\|(?P<shown>[^\[\]\n]{1,300}))?\]\]"
)
_PLAIN_WORD = re.compile(r"[A-Za-z0-9]+")
_MOST_SEARCHED_FOR = 20  # pages and names. The database tries each in turn


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """The stretches that are hashed as sentences. Line breaks and citations end one, and are part of none."""
    return fragment_spans(CITATION.sub(lambda match: "\n" * len(match[0]), text), "…\r\n", closers=True)


def unwrapped(text: str) -> str:
    """The text with spaces where its lines were wrapped. Every offset stays the same."""
    return _SOFT_BREAK.sub(lambda match: " " * len(match[0]), text)


def with_whole_citations(text: str) -> str:
    """The text with wrapped citations rejoined, since a citation is recognised only on one line."""
    return _WRAPPED_CITATION.sub(lambda match: _SOFT_BREAK.sub(" ", match[0]), text)


def possible_sentences(text: str) -> set[tuple[int, int]]:
    """The spans of sentences, read both ways: a line's end may end one, or be a wrap."""
    return {span for reading in {text, unwrapped(text)} for span in sentence_spans(reading)}


def sentence_words(sentence: str) -> tuple[str, ...]:
    return tuple(words_of(_LINK_TARGET.sub(" ", sentence)))


def sentences_in(block: Piece) -> set[tuple[str, ...]]:
    return {sentence_words(block.text[start:end]) for start, end in possible_sentences(block.text)} - {()}


def sentence_hash(wiki_id: str, words: Sequence[str]) -> str:
    return hash_words(wiki_id, ["sentence", *words])


def run_hash(wiki_id: str, words: Sequence[str]) -> str:
    return hash_words(wiki_id, ["run", *words])


def near_hashes(wiki_id: str, words: Sequence[str], *, cited: bool) -> set[str]:
    """Hashes of which two sentences share one if they differ in a single word.

    A person's new sentence may differ as little from a forgotten statement, but it has no citation.
    """
    if not 3 <= len(words) <= LONGEST_COMPARED:
        return set()
    variants = [words, *([*words[:index], *words[index + 1 :]] for index in range(len(words)))]
    return {hash_words(wiki_id, ["near cited" if cited else "near", *variant]) for variant in variants}


def name_hash(wiki_id: str, name: str) -> str:
    return hash_words(wiki_id, ["name", *words_of(name)])


def name_word_hash(wiki_id: str, word: str) -> str:
    return hash_words(wiki_id, ["word of a name", word])


def blocks_with_lost_sentences(session: Session, wiki_id: str, blocks: Iterable[Piece]) -> set[Piece]:
    """The blocks that have, word for word, a sentence that the wiki has forgotten."""
    hashes = {block: {sentence_hash(wiki_id, words) for words in sentences_in(block)} for block in blocks}
    is_candidate = col(Fingerprint.hash).in_([value for values in hashes.values() for value in values])
    lost = set(session.exec(select(Fingerprint.hash).where(Fingerprint.wiki_id == wiki_id, is_candidate)))
    return {block for block, values in hashes.items() if not lost.isdisjoint(values)}


def remember_passages(
    session: Session, change: Change, subject_id: str, before: Iterable[State], after: Iterable[State]
) -> None:
    """Store hashes of what the states of a page, or of a wiki's text, have lost by being scrubbed in this change."""
    wiki_id = change.wiki_id
    (old_blocks, old_names), (blocks, names) = _split_states(before), _split_states(after)
    kept_sentences = {words for block in blocks for words in sentences_in(block)}
    kept_runs = {words[start : start + RUN_WORDS] for words in kept_sentences for start in range(len(words))}
    kept_words = {word for words in (*kept_sentences, *map(words_of, names)) for word in words} | STOP_WORDS
    hashes = {sentence_hash(wiki_id, ())}  # marks the change as having stored hashes, even if nothing was lost
    for block in old_blocks - blocks:
        for words in sentences_in(block) - kept_sentences:
            hashes |= {sentence_hash(wiki_id, words), *near_hashes(wiki_id, words, cited=bool(block.all_citations))}
            # Runs don't overlap, or one that was guessed would give away the next, a word at a time.
            runs = {words[start : start + RUN_WORDS] for start in range(0, len(words) - RUN_WORDS + 1, RUN_WORDS)}
            hashes |= {run_hash(wiki_id, run) for run in runs - kept_runs}
    for name in old_names - names:
        hashes.add(name_hash(wiki_id, name))
        hashes |= {name_word_hash(wiki_id, word) for word in set(words_of(name)) - kept_words if len(word) > 1}
    columns = {"wiki_id": wiki_id, "subject_id": subject_id, "change": change.number}
    if hashes := hashes - set(session.exec(select(Fingerprint.hash).filter_by(**columns))):
        rows = [columns | {"hash": value, "words": 0, "anchor": 0, "at": change.at} for value in hashes]
        session.connection().execute(insert(Fingerprint), rows)


def _split_states(states: Iterable[State]) -> tuple[set[Piece], set[str]]:
    """The blocks of these states, and their names and headings."""
    pieces: set[Piece] = set()
    names: set[str] = set()
    for state in states:
        pieces.update(parse(state["content"]))
        names.update(
            [state.get("title", ""), state.get("shelf", ""), *state.get("tags", ()), *state.get("aliases", ())]
        )
    names.update({piece.title for piece in pieces} - USUAL_HEADINGS)
    return {piece for piece in pieces if piece.is_block}, set(filter(words_of, names))


# Takes a page's forgotten names out of the links to it. The links still lead there, by its id.


@dataclass(frozen=True)
class Relabeller:
    page_once_named: Callable[[str], str | None]  # the page that has lost this name
    gives_away: Callable[[str, str], bool]  # whether a label has a forgotten name of this page in it

    def __call__(self, text: str) -> str:
        return _LINK.sub(self._relabel, text) if "[" in text else text

    def _relabel(self, link: re.Match[str]) -> str:
        name = HEADING_IN_LINK.sub("", link["title"] or unquote(link["file"] or ""))
        page_id = link["id"] or self.page_once_named(name) or self.page_once_named(name.rpartition("/")[2])
        label = link["label"] or link["text"] or link["shown"]
        if not page_id:
            return link[0]
        if label and not self.gives_away(page_id, label):
            return link[0] if link["id"] else f"[{label}](Page:{page_id})"
        # A bare id is shown as the page's present title, if it stands apart from the words around it.
        before, after = link.string[max(link.start() - 1, 0) : link.start()], link.string[link.end() : link.end() + 1]
        return f"{' ' * before.isalnum()}Page:{page_id}{' ' * after.isalnum()}"


def relabel_links(
    change_set: ChangeSet, relabel: Relabeller, page_ids: Collection[str], names: Collection[str]
) -> set[str]:
    """Relabel the links to these pages, which have lost these names, everywhere. Returns the pages that changed."""
    changed = set()
    for page_id in sorted(
        {*page_ids, *_pages_that_may_link(change_set.session, change_set.change.wiki_id, page_ids, names)}
    ):
        was_open = page_id in change_set.editors
        if rewrite_page(change_set.editor(page_id), relabel):
            changed.add(page_id)
        elif not was_open:
            del change_set.editors[page_id]
    return changed


def _pages_that_may_link(session: Session, wiki_id: str, page_ids: Collection[str], names: Collection[str]) -> set[str]:
    """The ids of pages that may link to these pages or names, in any revision, their timeline or their properties.

    `Link` rows won't do, since they cover only the present text.
    """

    def may_link(text: Any) -> ColumnElement[bool]:
        if len(page_ids) + len(names) > _MOST_SEARCHED_FOR:
            return or_(text.contains("[["), text.contains("Page:"), text.contains("/pages/"))
        named = (and_(text.contains("[["), text.icontains(_longest_plain_word(name))) for name in names)
        return or_(*map(text.contains, page_ids), *named)

    revisions = select(Revision.subject_id).where(Revision.wiki_id == wiki_id, Revision.kind == "page")
    timelines = select(TimelineEntry.page_id).join(Page).where(Page.wiki_id == wiki_id)
    properties = select(Properties.page_id).join(Page).where(Page.wiki_id == wiki_id)
    queries = (
        (revisions, col(Revision.snapshot)["content"].as_string()),
        (timelines, col(TimelineEntry.event)),
        (properties, col(Properties.text)),
    )
    return {page_id for query, text in queries for page_id in session.exec(query.where(may_link(text)).distinct())}


def _longest_plain_word(name: str) -> str:
    """The longest ASCII word of a name, since SQLite ignores the case of ASCII letters only."""
    return str(max(_PLAIN_WORD.findall(name), key=len, default=""))
