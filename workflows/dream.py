"""One Dream Cycle: lint and audit, repair what may be repaired, and look again until nothing is left to do."""

from dataclasses import dataclass

from temporalio import workflow
from temporalio.common import Priority
from temporalio.exceptions import ActivityError, ApplicationError

with workflow.unsafe.imports_passed_through():
    from wikifold.activities.dream import DreamActivities
    from wikifold.features.dream.steps import BUSY, MOST_ROUNDS, OVER, ROUND, Step
    from wikifold.plans.jobs import FAILED, HELD
    from wikifold.workflows.steps import failure_of, run_local_step, start_long_step

_EVENTS_PER_RUN = 200  # a restarted worker replays them all
_MAX_PAUSE_SECONDS = 30
_ACTIVITIES = {"lint": DreamActivities.lint, "audit": DreamActivities.audit, "mend": DreamActivities.mend}


@dataclass
class DreamState:
    """What the `status` query answers, and all that is carried on when a long run continues as new."""

    wiki_id: str
    run_id: str = ""  # empty when the schedule starts it
    doing: str = "waiting"
    round: int = 1
    progress: int = 0  # repairs made and pages audited, in this round


@workflow.defn(name="DreamCycle")
class DreamWorkflow:
    @workflow.init
    def __init__(self, state: DreamState) -> None:
        self._state = state

    @workflow.run
    async def run(self, state: DreamState) -> None:
        if state.doing == "waiting" and not await self._wait_for_turn():
            return
        code = ""
        try:
            while state.round <= MOST_ROUNDS:
                for name in ROUND:
                    await self._run_step(name)
                if not state.progress:
                    break
                state.round, state.progress = state.round + 1, 0
        except ActivityError as error:
            _, code = failure_of(error)
        await run_local_step(DreamActivities.finish_dream, state.run_id, code, summary="Report")
        if code:
            raise ApplicationError(code, type=FAILED)

    @workflow.query
    def status(self) -> DreamState:
        return self._state

    async def _wait_for_turn(self) -> bool:
        """Wait for any earlier run, and for the librarian. False if there is nothing to run any more."""
        state, pause = self._state, 0.25
        while True:
            step = await run_local_step(
                DreamActivities.begin_dream,
                state.wiki_id,
                state.run_id,
                workflow.info().workflow_id,
                summary="Take its turn",
            )
            state.run_id = step.run_id
            if step.code != BUSY:
                return step.code != OVER
            await workflow.sleep(pause, summary="Wait for its turn")
            pause = min(pause * 2, _MAX_PAUSE_SECONDS)
            self._continue_as_new_if_long()

    async def _run_step(self, name: str) -> None:
        """Repeat one kind of step for as long as it has more to do."""
        state = self._state
        state.doing, step = name, Step(more=True)
        workflow.set_current_details(f"Wiki:{state.wiki_id}: round {state.round}, {name}")
        after_all_filing = Priority(priority_key=5, fairness_key=state.wiki_id)
        while step.more:
            self._continue_as_new_if_long()
            try:
                step = await start_long_step(_ACTIVITIES[name], state.run_id, state.round, priority=after_all_filing)
            except ActivityError as error:
                kind, _ = failure_of(error)
                if kind != HELD:
                    raise
                return  # the other steps need no model, and the report says why the audit stopped
            state.progress += step.done

    def _continue_as_new_if_long(self) -> None:
        """Continue as new once the history is long. Steps can be repeated, so the new run restarts its round."""
        if workflow.info().get_current_history_length() > _EVENTS_PER_RUN:
            workflow.continue_as_new(self._state)
