"""One Dream Cycle: lint and audit, repair what may be repaired, and look again until nothing is left to do."""

from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import Priority
from temporalio.exceptions import ActivityError

with workflow.unsafe.imports_passed_through():
    from wikifold.features.dream.steps import BUSY, MOST_ROUNDS, OVER, ROUND, Step
    from wikifold.workflows.retries import RETRY_FOREVER, RETRY_UNLESS_BUG, failure_code, run_local_activity

_EVENTS_PER_RUN = 200  # a restarted worker replays them all
_MAX_PAUSE_SECONDS = 30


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
            code = failure_code(error)
        await run_local_activity("finish_dream", [state.run_id, code], Step, "Report", RETRY_FOREVER)

    @workflow.query
    def status(self) -> DreamState:
        return self._state

    async def _wait_for_turn(self) -> bool:
        """Wait for any earlier run, and for the librarian. False if there is nothing to run any more."""
        state, pause = self._state, 0.25
        while True:
            arguments: list[object] = [state.wiki_id, state.run_id, workflow.info().workflow_id]
            step: Step = await run_local_activity("begin_dream", arguments, Step, "Take its turn", RETRY_FOREVER)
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
        while step.more:
            self._continue_as_new_if_long()
            step = await workflow.execute_activity(
                name,
                args=[state.run_id, state.round],
                result_type=Step,
                start_to_close_timeout=timedelta(hours=2),
                heartbeat_timeout=timedelta(seconds=5),
                retry_policy=RETRY_UNLESS_BUG,
                priority=Priority(priority_key=5, fairness_key=state.wiki_id),  # after all filing
            )
            state.progress += step.done

    def _continue_as_new_if_long(self) -> None:
        """Continue as new once the history is long. Steps can be repeated, so the new run restarts its round."""
        if workflow.info().get_current_history_length() > _EVENTS_PER_RUN:
            workflow.continue_as_new(self._state)
