"""How much sooner three workers drain a backlog than one, when the model is what they wait for."""

import time

from benchmarks.cluster.rig import say, wait_for

SLOTS = 4
SECONDS_PER_CALL = 3.0
BACKLOG = 120


def compare_workers(rig):
    for worker in rig.workers:
        worker.stop()
    rig.model.seconds_per_call = SECONDS_PER_CALL
    one, three = _drain(rig, 1), _drain(rig, 3)
    say(f"Three workers drain {one / three:.2f} times as fast as one")


def _drain(rig, count):
    """The clock starts once every slot is in its first call, which leaves out the workers' start."""
    backlog, first = min(BACKLOG, len(rig.wikis)), len(rig.sent)
    for number in range(first, first + backlog):  # one in each wiki, so that none share a call
        rig.add(number)
    calls = rig.model.calls
    rig.model.gate.clear()
    _, rig.workers = rig.cluster.start(workers=count, WIKIFOLD_CONCURRENCY=str(SLOTS))
    wait_for(lambda: rig.model.at_once == min(count * SLOTS, backlog))
    started = time.monotonic()
    rig.model.gate.set()
    wait_for(lambda: not rig.waiting())
    seconds = time.monotonic() - started
    ideal = -(-backlog // (count * SLOTS)) * SECONDS_PER_CALL
    calls = rig.model.calls - calls
    say(f"{count} × {SLOTS} slots: {backlog} in {seconds:.1f} s (the model alone: {ideal:.0f} s), {calls} calls")
    if count == 1:
        rig.workers[0].stop()
    return seconds
