"""What Anthropic documents that its API may do: thinking, every stop reason, and faults in mid-stream."""

import json

import pytest
from pydantic_ai.models import Model, infer_model

from tests.support.anthropic_stand_in import BreakOff, Refuse, Say, UseTool
from tests.support.desk import Desk
from tests.support.plans import add
from wikifold.base.settings import DEFAULT_CLAUDE
from wikifold.base.text import estimate_tokens
from wikifold.librarian.librarian import Librarian
from wikifold.llm import models
from wikifold.llm.budgets import estimate
from wikifold.store.tables import Spending

FACT = "The gate is green."
PLAN = {"pages": [{"page": "new1", "title": "Notes"}], "add": [add("new1", FACT)]}


async def test_long_thinking_leaves_room_for_a_plan_an_answer_and_an_audit(desk, model):
    model.thinking_tokens = 13_000
    assert (await desk.file(FACT)).receipt.added == 1
    model.script = [{"sentences": [{"text": "Green.", "passages": [1]}]}, {}]
    assert (await desk.ask(wiki="Notes", question="What colour is the gate?")).answer
    assert "unaudited_page" not in (await desk.dream_now()).model_dump_json()
    assert len(model.requests) == 3


@pytest.mark.parametrize(
    ("settings", "most"),
    [({"model": "anthropic:claude-haiku-4-5"}, 12_000), ({"model": DEFAULT_CLAUDE, "context_tokens": 8_000}, 2_000)],
)
async def test_no_room_is_added_for_a_model_that_does_not_think_or_has_none(open_services, model, settings, most):
    desk = await Desk(open_services(**settings)).open()
    await desk.file(FACT)
    assert model.requests[0].body["max_tokens"] <= most


async def test_thinking_goes_back_unchanged_through_tools_and_corrections(desk, model):
    model.thinking_tokens = 100
    model.script = [
        UseTool("search", {"query": "gate"}),
        PLAN | {"add": [add("new1", "Zebras.", quote="unsaid")]},
        PLAN,
    ]
    receipt = (await desk.file(FACT)).receipt
    assert (receipt.added, receipt.usage.calls, len(model.requests)) == (1, 3, 3)
    answers = [turn for turn in model.requests[-1].body["messages"] if turn["role"] == "assistant"]
    assert [turn["content"][0]["type"] for turn in answers] == ["thinking"] * 2


async def test_schemas_that_are_adapted_once_are_sent_as_if_adapted_each_time(desk, model, monkeypatch):
    await desk.file(FACT)
    with monkeypatch.context() as uncalled:
        uncalled.delattr(Model, "customize_request_parameters")
        await desk.file("The door is red.")
    monkeypatch.setattr(models, "load_model", infer_model)
    desk.librarian = Librarian(desk.services)
    await desk.file("The roof is flat.")
    sent = [(request.body["tools"], request.body["output_config"]) for request in model.requests]
    assert sent == [sent[-1]] * 3


async def test_the_estimate_allows_for_thinking(desk, model):
    model.thinking_tokens = 1_000
    await desk.file(FACT)
    cost = (await desk.file("The door is red.")).receipt.usage.cost
    assert cost <= estimate(DEFAULT_CLAUDE, [estimate_tokens(FACT)]).cost


@pytest.mark.parametrize("ending", [Say("", "refusal"), Refuse(401)])
@pytest.mark.parametrize("agent", ["librarian", "answerer", "auditor"])
async def test_a_run_that_fails_is_charged_for_the_calls_that_were_answered(desk, model, agent, ending):
    await desk.file(FACT)
    model.script, model.respond = [Say("Gladly!")], ending
    if agent == "librarian":
        await desk.file("The door is red.")
    elif agent == "answerer":
        assert (await desk.ask(wiki="Notes", question="What colour is the gate?")).cost > 0
    else:
        await desk.dream_now()
    assert len(model.requests) >= 3
    assert sum(row.calls for row in desk.rows(Spending)) == len(model.requests) - isinstance(ending, Refuse)


@pytest.mark.parametrize("said", ["", '{"pages": [{"pa', json.dumps(PLAN)])
async def test_a_refusal_is_named_paid_for_once_and_never_filed(desk, model, said):
    model.respond = Say(said, "refusal")
    receipt = (await desk.file(FACT)).receipt
    assert (receipt.outcome, len(model.requests), receipt.usage.calls) == ("failed", 1, 1)
    assert "declined" in receipt.error
    assert receipt.usage.cost > 0


@pytest.mark.parametrize("said", ["", '{"pages": [{"pa'])
async def test_an_answer_that_never_matched_the_schema_is_asked_for_again(desk, model, said):
    model.script = [Say(said, "schema_enforcement_failed"), PLAN]
    assert (await desk.file(FACT)).receipt.added == 1


async def test_a_choice_in_other_capitals_needs_no_correction(desk, model):
    model.script = [PLAN | {"pages": [{"page": "new1", "title": "Gates", "type": "Project"}]}]
    assert (await desk.file(FACT)).receipt.usage.calls == 1
    assert (await desk.page("Gates")).type == "project"


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (BreakOff(529), "provider_down"),
        (BreakOff(), "provider_down"),
        (BreakOff(seconds=30), "provider_down"),
        (Refuse(504), "provider_down"),
        (Refuse(400, "You have reached your specified workspace API usage limits."), "no_credit"),
        (Refuse(400, "This organization has been disabled."), "key_refused"),
        (Refuse(400, "To access this model, your workspace must have data retention enabled."), "key_refused"),
    ],
)
async def test_what_is_no_fault_of_the_transcript_holds_the_wiki(desk, model, monkeypatch, fault, code):
    if getattr(fault, "seconds", 0):
        monkeypatch.setattr(models, "_SILENT_SECONDS", 2)
        monkeypatch.setattr(models, "_REQUEST_SECONDS", 10)
    model.respond = fault
    await desk.say(FACT)
    assert [(outcome.result, outcome.code) for outcome in await desk.round()] == [("held", code)]
    assert len(model.requests) == 1
