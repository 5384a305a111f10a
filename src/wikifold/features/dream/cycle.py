"""The Dream Cycle's steps. Each can be repeated, or cut off at any point, without harm."""

from datetime import timedelta

from sqlmodel import Session, col, select

from wikifold.base.clock import now
from wikifold.base.vocabulary import WAITING
from wikifold.features.dream import runs, stored_findings
from wikifold.features.dream.audit import progress
from wikifold.features.dream.audit.step import AuditStep
from wikifold.features.dream.findings import RANKS, NewFinding
from wikifold.features.dream.lint import lint
from wikifold.features.dream.lint.pages import finished_draft, may_be_finished
from wikifold.features.dream.repairs import NeedsConsentError
from wikifold.features.dream.snapshot import WikiSnapshot
from wikifold.features.dream.steps import BUSY, MOST_ROUNDS, OVER, Step
from wikifold.llm import holds
from wikifold.markdown.compose import SpliceError
from wikifold.plans.staleness import StaleError
from wikifold.services.context import Services
from wikifold.store.changes import lock_wiki_if_exists
from wikifold.store.schedules import DREAM, get_schedule, record_schedule_run
from wikifold.store.tables import Transcript, Wiki
from wikifold.store.tables.dream import DreamRun, Finding
from wikifold.wiki.pages.marks import disputes_in

# How long a run lets the librarian finish first. After that they take turns, each commit under the wiki's lock.
_MAX_WAIT = timedelta(hours=1)
_MAX_WAIT_WHEN_REQUESTED = timedelta(seconds=20)
_REPAIRS_PER_STEP = 50
# A draft is not finished while it has a finding of one of these kinds.
_BLOCKS_DRAFT = {kind for kind, rank in RANKS.items() if rank <= RANKS["duplicate_pages"]}
_BLOCKS_DRAFT |= {"wrong_summary", "unaudited_page", "superseded_page"}
_NO_MODEL = (
    "Finding contradictions, outdated statements and wrong summaries takes a model, and none is set. "
    "Start the service with ANTHROPIC_API_KEY or WIKIFOLD_MODEL."
)


class DreamCycle:
    def __init__(self, services: Services) -> None:
        self._services, self._database = services, services.database
        self._has_model = services.settings.has_model
        self.audit = AuditStep(services).step

    def begin(self, wiki_id: str, run_id: str, workflow_id: str) -> Step:
        """Start a run if it is its turn. A scheduled workflow has no run yet, so one is created here."""
        with self._database.writing() as session:
            wiki = lock_wiki_if_exists(session, wiki_id)
            run = session.exec(select(DreamRun).where(DreamRun.workflow_id == workflow_id)).first()
            schedule = get_schedule(session, DREAM, wiki_id)
            if wiki and run is None and not run_id and schedule and schedule.enabled:
                session.add(run := DreamRun(wiki_id=wiki_id, workflow_id=workflow_id, apply=True))
            if wiki is None or run is None or run.finished_at:
                return Step(OVER)
            if runs.unfinished_runs(session, wiki_id)[0] is not run or _should_wait_for_librarian(session, wiki, run):
                return Step(BUSY, run.id)
            run.status = "running"
            return Step(run_id=run.id)

    def lint(self, run_id: str) -> Step:
        with self._database.reading() as session:
            if (run := runs.unfinished_run(session, run_id)) is None:
                return Step(OVER)
            snapshot = WikiSnapshot(session, session.get_one(Wiki, run.wiki_id))
            closed = stored_findings.closed_ids(session, run.wiki_id)
            findings = [finding for finding in lint(snapshot) if finding.id not in closed]
            audit_rows = stored_findings.open_findings(session, run.wiki_id, by_model=True)
            lapsed = {row.id for row in audit_rows if not stored_findings.still_holds(row, snapshot)}
            findings = self._reconcile_with_audit(
                snapshot, findings, [row for row in audit_rows if row.id not in lapsed]
            )
        with self._database.writing() as session:
            if (run := runs.unfinished_run(session, run_id, lock=True)) is None:
                return Step(OVER)
            if session.get_one(Wiki, run.wiki_id).forgot_since(snapshot.wiki.change_count):
                return Step(more=True)  # it may have read forgotten words
            stored_findings.store_lint_findings(session, run, findings, lapsed)
            run.pages_linted = len(snapshot.pages)
        return Step()

    def mend(self, run_id: str, round: int) -> Step:
        """Apply the repairs that are due, each as a change of its own so that it can be undone alone."""
        done = 0
        while round < MOST_ROUNDS and done < _REPAIRS_PER_STEP and self._repair_next(run_id):
            done += 1
        return Step(done=done, more=done == _REPAIRS_PER_STEP)

    def finish(self, run_id: str, code: str) -> Step:
        with self._database.writing() as session:
            if run := runs.unfinished_run(session, run_id, lock=True):
                run.status = "failed" if code else "done"
                if code:
                    run.hindrance = f"Wikifold met an internal error ({code}). Its log says where; please report it."
                runs.conclude(session, run)
                if run.pages_unaudited and not (self._has_model or code):
                    run.hindrance = _NO_MODEL
                if not run.asked_by:
                    record_schedule_run(session, DREAM, run.wiki_id, run.hindrance if code else "")
        return Step(OVER)

    def _reconcile_with_audit(
        self, snapshot: WikiSnapshot, findings: list[NewFinding], audit_rows: list[Finding]
    ) -> list[NewFinding]:
        """Drop lint's notes for which the audit has a repair, and add the drafts that passed both lint and audit."""
        splitting = {row.body["page_ids"][0] for row in audit_rows if row.kind == "page_to_split"}
        findings = [
            finding
            for finding in findings
            if finding.kind != "oversized_page" or finding.body.page_ids[0] not in splitting
        ]
        drafts = [page_id for page_id, page_snapshot in snapshot.pages.items() if may_be_finished(page_snapshot)]
        blocked = progress.unaudited_ids(snapshot.session, snapshot.wiki.id) if drafts and self._has_model else set()
        blocked |= {
            page_id for finding in findings if finding.kind in _BLOCKS_DRAFT for page_id in finding.body.page_ids
        }
        blocked |= {page_id for row in audit_rows if row.kind in _BLOCKS_DRAFT for page_id in row.body["page_ids"]}
        blocked |= {side.page_id for dispute in disputes_in(snapshot.session, snapshot.wiki.id) for side in dispute}
        return findings + [finished_draft(page_id) for page_id in drafts if page_id not in blocked]

    def _repair_next(self, run_id: str) -> bool:
        """Apply the next repair that is due. Returns False if there is none."""
        with self._database.writing() as session:
            run = runs.unfinished_run(session, run_id, lock=True)
            if run is None or not run.apply:
                return False
            due = select(Finding).where(Finding.wiki_id == run.wiki_id, Finding.state == "due")
            if (finding := session.exec(due.order_by(col(Finding.rank), col(Finding.id)).limit(1)).first()) is None:
                return False
            key = (finding.wiki_id, finding.id)
            try:
                stored_findings.apply_repair(session, session.get_one(Wiki, run.wiki_id), finding)
                finding.run_id = run.id
            except StaleError:
                stored_findings.drop_stale(session, finding)
            except NeedsConsentError:
                finding.state = "review"
            except SpliceError:
                session.rollback()
                if finding := session.get(Finding, key):  # the page's own Markdown stands in the way
                    finding.state = "note"
            return True


def _should_wait_for_librarian(session: Session, wiki: Wiki, run: DreamRun) -> bool:
    max_wait = _MAX_WAIT_WHEN_REQUESTED if run.asked_by else _MAX_WAIT
    if run.status == "running" or now() - run.created_at > max_wait or holds.seconds_held(wiki) != 0:
        return False
    waiting = select(Transcript.id).where(Transcript.wiki_id == wiki.id, col(Transcript.status).in_(WAITING))
    return session.exec(waiting.limit(1)).first() is not None
