"""The review queue, and what stands beside it: the schedule and the latest runs."""

from dataclasses import dataclass

from sqlmodel import func, select

from wikifold.accounts.access import open_wiki, role_in
from wikifold.core import Call
from wikifold.dream.findings import Kind
from wikifold.dream.operations import Findings, list_findings, schedule_of
from wikifold.dream.runs import latest_runs
from wikifold.dream.views import headline
from wikifold.reading.frame import Frame, frame_of
from wikifold.schedules.timetable import ScheduleView
from wikifold.store.tables.dream import DreamRun, Finding, FindingState

_RUNS_SHOWN = 7


@dataclass(frozen=True)
class Review:
    frame: Frame
    listing: Findings
    in_state: dict[str, int]
    schedule: ScheduleView
    is_owner: bool
    runs: list[tuple[DreamRun, str]]  # each with its headline


def read_review(call: Call, wiki: str, state: FindingState, kind: Kind | None, cursor: str | None) -> Review:
    listing = list_findings(call, wiki, state, kind, cursor)
    with call.core.database.reading() as session:
        row = open_wiki(session, call, wiki)
        states = select(Finding.state, func.count()).where(Finding.wiki_id == row.id).group_by(Finding.state)
        return Review(
            frame=frame_of(session, call, row),
            listing=listing,
            in_state=dict(session.exec(states).all()),
            schedule=schedule_of(session, row.id),
            is_owner=role_in(session, call, row.id) == "owner",
            runs=[(run, headline(run)) for run in latest_runs(session, row.id, _RUNS_SHOWN)],
        )
