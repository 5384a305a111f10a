"""Takes the words of undone filings out of a page's title, headings, shelf, tags and aliases. This can be undone."""

from collections.abc import Collection

from sqlmodel import col, select

from wikifold.base.text import name_key
from wikifold.markdown.links import plain
from wikifold.store.tables import Alias, Change, Derivation
from wikifold.wiki.forgetting.titles import LostWords, is_made_from, title_from_content, vacate_topics
from wikifold.wiki.forgetting.words import has_lost_stem, is_supported_by, source_stems_of, stems_of
from wikifold.wiki.pages.editor import PageEditor, is_by_hand
from wikifold.wiki.pages.lookup import is_shelf_shared


def trim_names(editor: PageEditor, filings: Collection[int], taken_back: Collection[str], *, hides: bool) -> None:
    """Trim a page's names once the `taken_back` statements are off it. A name that the rest bears out stays.

    Unless the undo `hides` the conversations, a page keeps a first title that has none of those statements' words.
    """
    session, page, document = editor.session, editor.page, editor.document
    if not (facts := document.facts()):
        return
    lost_words = LostWords(stems_of(placed.block.text for placed in facts) | source_stems_of(session, page.id))
    derivations = [derivation for derivation in editor.derivations() if derivation.kind != "summary"]
    undone_stems, first_filing = stems_of(taken_back), min(filings, default=0)
    titles = [derivation for derivation in derivations if derivation.kind == "title"]
    undone = select(Change.number).where(Change.wiki_id == page.wiki_id, col(Change.undone_by).is_not(None))
    undone_changes = set(session.exec(undone.where(col(Change.number).in_([title.change for title in titles]))))
    lost_words.left |= stems_of(
        title.value for title in titles if title.change < first_filing and title.change not in undone_changes
    )
    lost_keys: set[str] = set()
    for derivation in (derivation for derivation in derivations if derivation.change >= first_filing):
        is_own = derivation.change in filings
        is_first_shelf = is_own and derivation.kind == "shelf" and not derivation.previous
        if is_first_shelf and is_shelf_shared(
            session, page.wiki_id, derivation.value, col(Derivation.change).in_(filings)
        ):
            continue
        if derivation.kind == "title" and not (
            hides or derivation.previous or has_lost_stem(derivation.value, undone_stems, lost_words.left)
        ):
            lost_words.left |= stems_of([derivation.value])
        lost_words.add(derivation.value, None if is_own else undone_stems)
        if lost_words.appear_in(derivation.value) and not is_supported_by(derivation.value, lost_words.left):
            lost_keys.add(name_key(derivation.value))

    def is_lost(name: str) -> bool:
        return name_key(name) in lost_keys

    vacate_topics(document, lambda topic: is_lost(plain(topic)))
    page.tags = [tag for tag in page.tags if not is_lost(tag)]
    if is_lost(page.shelf):
        earlier = (derivation.previous for derivation in reversed(derivations) if derivation.kind == "shelf")
        page.shelf = next((shelf for shelf in earlier if not is_lost(shelf)), "")
    for alias in session.exec(select(Alias).where(Alias.page_id == page.id, col(Alias.key).in_(lost_keys))).all():
        alias.page_id = alias.entity_id = None

    is_touched_up = lost_words.appear_in(page.title) and any(
        is_lost(title.value) and is_made_from(page.title, title.value) for title in titles
    )
    if is_lost(page.title) or is_touched_up:
        # An earlier title may have gone with another undo.
        gone = {title.value for title in titles if title.change in undone_changes}
        earlier_titles = (title.previous for title in titles if title.previous not in gone)
        kept = [title for title in earlier_titles if title and not is_lost(title)]
        trimmed = lost_words.trimmed(page.title, kept)
        if kept and stems_of([trimmed]) <= stems_of(kept[-1:]):
            page.title = kept[-1]
            return
        page.title = trimmed or title_from_content(session, page.id, document.facts())
        if is_by_hand(session, page.id, "title", page.title):
            editor.derive("title", page.title)
