import pytest

from tests.support.plans import add, read_briefing, supersede


@pytest.fixture(autouse=True)
def one_fact_at_a_time(model):
    """The stand-in takes every message for a new value of the page's only statement."""

    def respond(request):
        briefed = read_briefing(request.briefing)
        label, said = max(briefed.messages.items())
        if briefed.statements:
            return {"supersede": [supersede(next(iter(briefed.statements)), said, label)]}
        return {"pages": [{"page": "new1", "title": "Notes"}], "add": [add("new1", said, label)]}

    model.respond = respond
