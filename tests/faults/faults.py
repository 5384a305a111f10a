"""The faults. Each strikes, lasts for a while, and returns when its cause is gone; the dead are then restarted."""

import signal
import time
from functools import partial

from tests.faults.model import SILENCE_SECONDS, keep_silent
from tests.support.anthropic_stand_in import BreakOff, Refuse, Say

_HEARTBEAT_SECONDS = 5
_GARBAGE = ("Here is a poem instead.", "{}}", '{"add": 7}', "\x00\ufffd[[", "null", "")


def kill_worker(site, random):
    site.kill(site.worker)


def kill_api(site, random):
    """On its own, so that a `serve` leaves its Temporal server behind."""
    site.kill(site.api, children=False)


def kill_temporal(site, random):
    site.kill_temporal()


def kill_postgres(site, random):
    site.kill(site.postgres)
    time.sleep(random.uniform(0, 2))


def freeze_worker(site, random):
    site.worker.process.send_signal(signal.SIGSTOP)
    time.sleep(_HEARTBEAT_SECONDS + random.uniform(1, 2))
    site.worker.process.send_signal(signal.SIGCONT)


def delete_temporal_state(site, random):
    site.kill_temporal(and_its_state=True)


def delete_index(site, random):
    site.delete_indexes()


def fill_disk(site, random):
    with site.disk.full(site.processes):
        time.sleep(random.uniform(1, 3))


def model_429(site, random):
    _misbehave(site, lambda answer: Refuse(429, headers={"retry-after": "1"}))


def model_529(site, random):
    _misbehave(site, lambda answer: Refuse(529))


def model_401(site, random):
    _misbehave(site, lambda answer: Refuse(401))


def model_garbage(site, random):
    garbage = random.choice(_GARBAGE)
    _misbehave(site, lambda answer: Say(garbage), seconds=random.uniform(0.2, 1.5))


def model_cut_off(site, random):
    """By its limit on tokens, or by the connection's end."""
    cut = random.choice([partial(Say, stop_reason="max_tokens"), BreakOff])
    _misbehave(site, lambda answer: cut(text=answer[: len(answer) // 2]))


def model_silence(site, random):
    """From the start, or in mid-answer."""
    _misbehave(site, random.choice([keep_silent, lambda answer: BreakOff(seconds=SILENCE_SECONDS)]))


def _misbehave(site, mischief, seconds=0.3):
    with site.model.misbehaving(mischief):
        assert site.model.misbehaved.wait(120), "the model was never called"
        time.sleep(seconds)


OF_THE_MODEL = [model_429, model_529, model_401, model_garbage, model_cut_off, model_silence]
OF_THE_MACHINE = [
    *(kill_worker, kill_api, kill_temporal, kill_postgres),
    *(freeze_worker, delete_temporal_state, delete_index, fill_disk),
]
FAULTS = {fault.__name__: fault for fault in (*OF_THE_MACHINE, *OF_THE_MODEL)}
# After these a transcript may be `failed`, for all to see, until it is retried.
MAY_FAIL_TRANSCRIPTS = (model_garbage, model_cut_off)


def faults_of(layout):
    return [name for name in FAULTS if name != "kill_postgres" or layout in ("postgres", "cluster")]
