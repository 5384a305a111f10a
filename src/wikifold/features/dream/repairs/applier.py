"""Checks a repair against the wiki as it now stands, and commits it as one change."""

from sqlmodel import Session, col, select

from wikifold.base.vocabulary import RELATIONS, Relation
from wikifold.features.dream.repairs.checker import RepairChecker, spans_of
from wikifold.features.dream.repairs.plan import Connect, JoinEntities, Repair, SupersedeBy
from wikifold.librarian.briefing.pages import read_page
from wikifold.markdown import compose
from wikifold.markdown.blocks import hash_text
from wikifold.markdown.relations import is_relation
from wikifold.plans.applier import PlanApplier
from wikifold.plans.commit import save_page
from wikifold.plans.staleness import StaleError, reuse_existing_pages
from wikifold.store.changes import Author, open_change
from wikifold.store.tables import Entity, Evidence, Page, Statement, Wiki
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.entities import registry
from wikifold.wiki.pages.editor import PageEditor
from wikifold.wiki.pages.lookup import LISTED


class NeedsConsentError(Exception):
    """The repair needs a person's consent."""


def commit_repair(
    session: Session, wiki: Wiki, repair: Repair, page_ids: list[str], author: Author, reason: str
) -> ChangeSet:
    """Commit a repair. The wiki must be locked, and an author who is a user has consented.

    Raises StaleError or NeedsConsentError before any write.
    """
    pages = session.exec(select(Page).where(col(Page.id).in_(page_ids), LISTED)).all()
    opened = [read_page(session, page) for page in pages]
    checker = RepairChecker(repair, opened, spans_of(session, opened) if repair.yields else {})
    verdict = checker.run()
    joined = [entity for join in repair.join for entity in (join.entity, join.into)]
    is_gone = len(pages) < len(page_ids) or (joined and len(registry.entities_of(session, wiki.id, joined)) < 2)
    if verdict.errors or is_gone or reuse_existing_pages(session, wiki.id, verdict.plan) != verdict.plan:
        raise StaleError
    consented = author.user_id is not None
    if checker.needs_consent and not consented:
        raise NeedsConsentError

    change_set = ChangeSet(session, open_change(session, wiki, author, reason))
    plan_applier = PlanApplier(change_set, verdict.plan, override_hand_edits=consented)
    plan_applier.apply_edits()
    repair_applier = _RepairApplier(change_set, plan_applier.statements)
    for supersession in repair.yields:
        repair_applier.supersede(supersession)
    for link in repair.connect:
        repair_applier.connect(link, checker.page_id(link.page), checker.page_id(link.target))
    for retirement in repair.retire:
        change_set.retire(plan_applier.statements[retirement.statement], "No longer holds")
    for edit in repair.status:
        change_set.editor(edit.page).page.status = edit.status
    for nickname in repair.nickname:
        change_set.editor(nickname.page).add_alias(nickname.name)
    for join in repair.join:
        repair_applier.join(join)
    # A model may put a page's facts in other words, which forgetting could not recognise.
    sources = (
        select(Evidence.transcript_id)
        .join(Statement)
        .where(col(Statement.page_id).in_([*page_ids, *change_set.editors]))
    )
    plan_applier.describe_pages(drawn_from=session.exec(sources.distinct()).all() if repair.pages else ())
    for editor in change_set.editors.values():
        save_page(editor, tidied=False, by_model=False)
    return change_set


class _RepairApplier:
    def __init__(self, change_set: ChangeSet, statements: dict[str, Statement]) -> None:
        self._change_set, self._statements = change_set, statements

    def supersede(self, edit: SupersedeBy) -> None:
        change_set, old, new = self._change_set, self._statements[edit.statement], self._statements[edit.to]
        source, target = change_set.editor(old.page_id), change_set.editor(new.page_id)
        if old is new:
            self._drop_repeats(source, old)
            return
        if edit.because == "duplicate":
            evidence = source.evidence_of([old])
            change_set.confirm(new, [_copy_evidence(item) for item in evidence])
            target.inherited.update(item.transcript_id for item in evidence)
        # A person may choose the older of two, and it then dates from their choice.
        new.said_at = new.said_at if new.said_at >= old.said_at else max(old.said_at, change_set.change.at)
        reason = "Superseded" if edit.because == "outdated" else "Merged with its duplicate"
        change_set.retire(old, reason if source is target else f"{reason}, on Page:{target.page.id}", successor=new)
        only_relations_left = all(map(is_relation, source.document.facts()))
        if source is not target and not only_relations_left and f"Page:{target.page.id}" not in source.page.content:
            self._relate(source, "related", target.page.id, new)

    def connect(self, edit: Connect, page_id: str, target: str) -> None:
        basis = self._statements[edit.basis]
        relation = self._relate(self._change_set.editor(page_id), edit.relation, target, basis)
        if edit.replaces_basis and relation is not basis:
            relation.said_at = max(relation.said_at, basis.said_at)
            self._change_set.retire(basis, "Superseded", successor=relation)

    def join(self, edit: JoinEntities) -> None:
        session = self._change_set.session
        registry.merge(session, session.get_one(Entity, edit.entity), session.get_one(Entity, edit.into))

    def _relate(self, editor: PageEditor, relation: Relation, target: str, basis: Statement) -> Statement:
        change_set, text = self._change_set, f"{relation} Page:{target}"
        if not editor.document.find(hash_text(text)):
            if sources := editor.evidence_of([basis])[:1]:
                editor.inherited.add(sources[0].transcript_id)
                return change_set.add(editor, RELATIONS, text, [_copy_evidence(sources[0])])
            editor.document.add(compose.statement_block(text, []), RELATIONS)  # handwritten, like its basis
        placed = editor.document.find(hash_text(text))
        assert placed
        return change_set.adopt(editor, placed.block)

    def _drop_repeats(self, editor: PageEditor, statement: Statement) -> None:
        """Remove the repeats of a statement's block, keeping the first under each heading."""
        repeats, is_first = [], True
        for index, piece in enumerate(editor.document.pieces()):
            if piece.is_block and piece.hash == statement.block_hash:
                repeats += [] if is_first else [index]
                is_first = False
            is_first |= bool(piece.level)
        for index in reversed(repeats):
            editor.document.splice(index, index + 1, [])


def _copy_evidence(evidence: Evidence) -> Evidence:
    return Evidence(**evidence.model_dump())
