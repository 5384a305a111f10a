"""Scrubs one page: the words on it that are no statements, and all of its earlier revisions."""

from typing import Any

from sqlmodel import col, select

from wikifold.forgetting.blocks import scrub_past, scrub_present
from wikifold.forgetting.report import Forgotten
from wikifold.forgetting.statements import Wordings
from wikifold.forgetting.vocabulary import is_borne_out, owes, stems_of, words_of_sources
from wikifold.markdown.document import Document
from wikifold.markdown.links import plain
from wikifold.pages.editor import PageEditor, is_by_hand
from wikifold.pages.lookup import LISTED
from wikifold.store.tables import Alias, Derivation, Evidence, Page, Revision, Statement, Transcript
from wikifold.text import name_key, shorten

UNTITLED = "Untitled"
_OPENING_AS_TITLE = 40


class PageScrub:
    """`lost_names` is shared between pages, because a merge carries a page's names and tags to another."""

    def __init__(
        self, editor: PageEditor, transcript_id: str, said: set[str], wordings: Wordings, lost_names: set[str]
    ) -> None:
        self._editor, self._session, self._page = editor, editor.session, editor.page
        self._id, self._said, self._wordings, self._lost_names = transcript_id, said, wordings, lost_names
        self._lost_summaries: set[str] = set()
        self._titles: list[str] = []  # those that the page has had, and may keep
        self._was_the_librarians = False
        self.has_lost_a_title = False  # its present one, or any earlier

    def judge(self, report: Forgotten) -> None:
        """Decide which derived words must go."""
        session, page, document = self._session, self._page, self._editor.document
        for before, after in scrub_present(document, self._id, self._wordings):
            for statement in self._editor.statements_in(before.hash):
                statement.block_hash = (after or before).hash
            report.add("kept_by_hand" if after else "removed", page.id, (after or before).text)
        sourced = words_of_sources(session, page.id)
        self._report_echoes_by_hand(report, sourced)
        left = sourced | stems_of(placed.block.text for placed in document.facts())
        derivations = select(Derivation).where(Derivation.page_id == page.id).order_by(col(Derivation.id))
        for derivation in session.exec(derivations).all():
            self._was_the_librarians |= derivation.kind == "title" and derivation.value == page.title
            if not self._must_go(derivation, left):
                derivation.transcript_id = None if derivation.transcript_id == self._id else derivation.transcript_id
                self._titles += [derivation.value] if derivation.kind == "title" else []
                continue
            if derivation.kind == "summary":
                self._lost_summaries.add(derivation.value)
            else:
                self._lost_names.add(name_key(derivation.value))

    def apply(self, report: Forgotten) -> None:
        editor, session, page = self._editor, self._session, self._page
        for derivation in session.exec(select(Derivation).where(Derivation.page_id == page.id)).all():
            if self._is_lost(derivation.value) or derivation.value in self._lost_summaries:
                session.delete(derivation)
            elif self._is_lost(derivation.previous):
                derivation.previous = ""
        self._drop_names()
        for revision in session.exec(select(Revision).where(Revision.subject_id == page.id)).all():
            self.has_lost_a_title |= self._is_lost(revision.snapshot["title"])
            if (scrubbed := self._scrubbed(revision.snapshot)) != revision.snapshot:
                revision.snapshot = scrubbed

        document = editor.document
        if document.summary() in self._lost_summaries:
            document.set_summary("")
        for placed in document.facts():
            if self._is_lost(placed.topic):
                document.remove(placed.block.hash)
                document.add(placed.block)
        self._drop_headings(document)
        editor.withdraw_unfounded_summary()
        document.set_quoted_notice(shown=editor.has_quotes())
        if self._is_lost(page.title):
            page.title = self._another_title()
        page.sqlmodel_update(self._other_fields(page.model_dump()))
        is_empty = not any(document.placed()) and not page.merged_into
        if is_empty and self._was_the_librarians and page.status != "deleted":
            editor.replace_document("")
            page.status = "deleted"
            report.pages_deleted.append(page.id)
        else:
            report.pages_changed.append(page.id)
        editor.save(force=True)

    def _must_go(self, derivation: Derivation, left: set[str]) -> bool:
        own = derivation.transcript_id == self._id
        if derivation.kind == "summary":
            rests_on_lost = not self._wordings.lost.isdisjoint(derivation.rests_on)
            return own or rests_on_lost or owes(derivation.value, self._said, left)
        if derivation.kind == "shelf" and own:
            others = select(Page.id).where(Page.wiki_id == self._page.wiki_id, Page.shelf == derivation.value)
            shelved_by_it = select(Derivation.page_id).where(
                Derivation.transcript_id == self._id, Derivation.kind == "shelf"
            )
            return not self._session.exec(others.where(col(Page.id).not_in(shelved_by_it), LISTED).limit(1)).first()
        if own:
            # A broadened title goes back. A page's first title has nowhere to go back to, if it still fits.
            was_broadened = derivation.kind == "title" and bool(derivation.previous)
            return was_broadened or not is_borne_out(derivation.value, left)
        return owes(derivation.value, self._said, left)

    def _is_lost(self, name: str) -> bool:
        return bool(name) and (name_key(name) in self._lost_names or name_key(plain(name)) in self._lost_names)

    def _report_echoes_by_hand(self, report: Forgotten, sourced: set[str]) -> None:
        """A person's words are theirs to change, but they are told of any that have a lost name or number."""
        editor, page = self._editor, self._page
        filed = {statement.block_hash for statement in editor.statements if not statement.by_hand}
        texts = [placed.block.text for placed in editor.document.facts() if placed.block.hash not in filed]
        texts += [editor.document.summary()] if editor.summary_is_by_hand() else []
        texts += [page.title] if is_by_hand(self._session, page.id, "title", page.title) else []
        for text in texts:
            if owes(text, self._wordings.particulars, sourced):
                report.add("kept_by_hand", page.id, text)

    def _drop_names(self) -> None:
        for alias in self._session.exec(select(Alias).where(Alias.page_id == self._page.id)).all():
            if self._is_lost(alias.name):
                self._session.delete(alias)

    def _drop_headings(self, document: Document) -> None:
        for index, piece in reversed(list(enumerate(document.pieces()))):
            if piece.level and self._is_lost(piece.title):
                document.splice(index, index + 1, [])

    def _another_title(self) -> str:
        """An earlier title, or else its first heading, or the title of a conversation that the page still draws on."""
        if earlier := [title for title in self._titles if not self._is_lost(title)]:
            return earlier[-1]
        sources = select(Transcript).join(Evidence).join(Statement).where(Statement.page_id == self._page.id)
        source = self._session.exec(sources.where(Statement.state == "current").order_by(col(Evidence.said_at))).first()
        heading = next((placed.topic for placed in self._editor.document.facts()), "")
        title = plain(heading) or (source.title or shorten(source.opening, _OPENING_AS_TITLE) if source else UNTITLED)
        self._session.add(
            Derivation(
                page_id=self._page.id,
                kind="title",
                value=title,
                transcript_id=source.id if source else None,
                change=self._editor.change.number,
            )
        )
        return title

    def _other_fields(self, state: dict[str, Any]) -> dict[str, Any]:
        shelf = "" if self._is_lost(state["shelf"]) else state["shelf"]
        return {"shelf": shelf, "tags": [tag for tag in state["tags"] if not self._is_lost(tag)]}

    def _scrubbed(self, snapshot: dict[str, Any]) -> dict[str, Any]:
        document = Document(snapshot["content"])
        if document.summary() in self._lost_summaries:
            document.set_summary("")
        scrub_past(document, self._id, self._wordings)
        self._drop_headings(document)
        title = UNTITLED if self._is_lost(snapshot["title"]) else snapshot["title"]
        return snapshot | self._other_fields(snapshot) | {"title": title, "content": document.render()}
