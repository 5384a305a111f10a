"""Checks a repair against the wiki as it now stands, and commits it as one change."""

from sqlmodel import Session, col, select

from wikifold.dream.repairs.checking import RepairChecker
from wikifold.dream.repairs.dating import spans_of
from wikifold.dream.repairs.plan import Connect, JoinEntities, Repair, Yield
from wikifold.entities import registry
from wikifold.librarian.briefing.briefer import StaleError
from wikifold.librarian.briefing.pages import read_page
from wikifold.librarian.committing.apply import Application
from wikifold.librarian.committing.commit import save_page
from wikifold.librarian.committing.overlap import reuse_namesakes
from wikifold.librarian.committing.workbench import Workbench
from wikifold.markdown import compose
from wikifold.markdown.blocks import hash_text
from wikifold.markdown.relations import is_relation
from wikifold.pages.editor import PageEditor
from wikifold.pages.lookup import LISTED
from wikifold.store.changes import Author, open_change
from wikifold.store.tables import Entity, Evidence, Page, Statement, Wiki
from wikifold.vocabulary import RELATIONS, Relation


class NeedsConsentError(Exception):
    """Only a person may decide this."""


def commit_repair(
    session: Session, wiki: Wiki, repair: Repair, page_ids: list[str], author: Author, reason: str
) -> Workbench:
    """In a locked wiki. Raises StaleError or NeedsConsentError before any write. A user as author has consented."""
    pages = session.exec(select(Page).where(col(Page.id).in_(page_ids), LISTED)).all()
    opened = [read_page(session, page) for page in pages]
    checker = RepairChecker(repair, opened, spans_of(session, opened) if repair.yields else {})
    verdict = checker.run()
    joined = [entity for join in repair.join for entity in (join.entity, join.into)]
    is_gone = len(pages) < len(page_ids) or (joined and len(registry.entities_of(session, wiki.id, joined)) < 2)
    if verdict.faults or is_gone or reuse_namesakes(session, wiki.id, verdict.plan) != verdict.plan:
        raise StaleError
    consented = author.user_id is not None
    if checker.overrides and not consented:
        raise NeedsConsentError

    bench = Workbench(session, open_change(session, wiki, author, reason))
    application = Application(bench, verdict.plan, overruling=consented)
    application.apply_edits()
    mending = _Mending(bench, application.statements)
    for giving in repair.yields:
        mending.give_way(giving)
    for link in repair.connect:
        mending.connect(link, checker.page_id(link.page), checker.page_id(link.target))
    for retirement in repair.retire:
        bench.retire(application.statements[retirement.statement], "No longer holds")
    for edit in repair.status:
        bench.editor(edit.page).page.status = edit.status
    for nickname in repair.nickname:
        bench.editor(nickname.page).add_alias(nickname.name)
    for join in repair.join:
        mending.join(join)
    # A model may put a page's facts in other words, which forgetting could not recognise.
    sources = (
        select(Evidence.transcript_id).join(Statement).where(col(Statement.page_id).in_([*page_ids, *bench.editors]))
    )
    application.describe_pages(drawn_from=session.exec(sources.distinct()).all() if repair.pages else ())
    for editor in bench.editors.values():
        save_page(editor, tidied=False, by_model=False)
    return bench


class _Mending:
    def __init__(self, bench: Workbench, statements: dict[str, Statement]) -> None:
        self._bench, self._statements = bench, statements

    def give_way(self, edit: Yield) -> None:
        bench, old, new = self._bench, self._statements[edit.statement], self._statements[edit.to]
        source, home = bench.editor(old.page_id), bench.editor(new.page_id)
        if old is new:
            self._drop_repeats(source, old)
            return
        if edit.because == "duplicate":
            evidence = source.evidence_of([old])
            bench.confirm(new, [_copy(item) for item in evidence])
            home.inherited.update(item.transcript_id for item in evidence)
        # A person may choose the older of two, and it then dates from their choice.
        new.said_at = new.said_at if new.said_at >= old.said_at else max(old.said_at, bench.change.at)
        why = "Superseded" if edit.because == "outdated" else "Merged with its duplicate"
        bench.retire(old, why if source is home else f"{why}, on Page:{home.page.id}", successor=new)
        is_spent = all(map(is_relation, source.document.facts()))
        if source is not home and not is_spent and f"Page:{home.page.id}" not in source.page.content:
            self._relate(source, "related", home.page.id, new)

    def connect(self, edit: Connect, page_id: str, target: str) -> None:
        basis = self._statements[edit.basis]
        made = self._relate(self._bench.editor(page_id), edit.relation, target, basis)
        if edit.replaces_basis and made is not basis:
            made.said_at = max(made.said_at, basis.said_at)
            self._bench.retire(basis, "Superseded", successor=made)

    def join(self, edit: JoinEntities) -> None:
        session = self._bench.session
        registry.merge(session, session.get_one(Entity, edit.entity), session.get_one(Entity, edit.into))

    def _relate(self, editor: PageEditor, relation: Relation, target: str, basis: Statement) -> Statement:
        bench, text = self._bench, f"{relation} Page:{target}"
        if not editor.document.find(hash_text(text)):
            if sources := editor.evidence_of([basis])[:1]:
                editor.inherited.add(sources[0].transcript_id)
                return bench.add(editor, RELATIONS, text, [_copy(sources[0])])
            editor.document.add(compose.statement_block(text, []), RELATIONS)  # it is the person's, like its basis
        placed = editor.document.find(hash_text(text))
        assert placed
        return bench.adopt(editor, placed.block)

    def _drop_repeats(self, editor: PageEditor, statement: Statement) -> None:
        """Under each heading, the first of the same blocks stays."""
        repeats, is_first = [], True
        for index, piece in enumerate(editor.document.pieces()):
            if piece.is_block and piece.hash == statement.block_hash:
                repeats += [] if is_first else [index]
                is_first = False
            is_first |= bool(piece.level)
        for index in reversed(repeats):
            editor.document.splice(index, index + 1, [])


def _copy(evidence: Evidence) -> Evidence:
    return Evidence(**evidence.model_dump())
