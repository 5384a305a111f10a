"""The model of a campaign: it files every sentence as it stands, until it is told to misbehave."""

import contextlib
import json
import re
import threading
import time

from tests.support.anthropic_stand_in import AnthropicStandIn, BreakOff
from tests.support.plans import file_each_sentence, read_briefing

SILENCE_SECONDS = 200  # longer than a campaign waits for filing to resume


class Model(AnthropicStandIn):
    def __init__(self):
        super().__init__(self._respond, seconds_per_call=0.1)
        self._file = file_each_sentence(lambda sentence: sentence.partition(":")[0])
        self._mischief = None
        self.asked, self.misbehaved = threading.Event(), threading.Event()

    @contextlib.contextmanager
    def misbehaving(self, mischief):
        """`mischief` is given the right answer, as text, and returns what is sent instead."""
        self.misbehaved.clear()
        self._mischief = mischief
        try:
            yield
        finally:
            self._mischief = None

    def _respond(self, request):
        self.requests.clear()  # or it would keep every briefing
        self.asked.set()
        audited = re.search(r"Audit these pages: ([\w ]+)", request.briefing)
        answer = _audit(audited[1].split(), read_briefing(request.briefing)) if audited else self._file(request)
        if mischief := self._mischief:
            self.misbehaved.set()
            return mischief(json.dumps(answer))
        return answer


def _audit(pages, briefed):
    """So that a Dream Cycle has something to write."""
    latest = {briefed.homes[handle]: text for handle, text in briefed.statements.items()}
    return {"summaries": [{"page": page, "summary": latest[page]} for page in pages if page in latest]}


def keep_silent(answer):
    time.sleep(SILENCE_SECONDS)
    return BreakOff()
