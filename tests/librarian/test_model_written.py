"""Plans that a model wrote from the real briefings of examples/, sent as a chat agent would send them."""

import json
import re
from pathlib import Path

from tests.support.invariants import assert_sound
from tests.support.plans import read_briefing
from wikifold.librarian.briefing.text import instructions

PLANS = Path(__file__).parent / "model_written"
EXAMPLES = Path(__file__).parents[2] / "examples"


def filled_in(text, briefing):
    briefed = read_briefing(briefing)
    text = re.sub(r'@\\"(.*?)\\"', lambda match: briefed.handle(match[1]), text)
    for title, page_id in briefed.pages.items():
        text = text.replace(f'"@{title}"', f'"{page_id}"')
    return json.loads(text)


async def test_the_examples_become_three_current_pages(local_desk):
    for path in sorted(PLANS.glob("*.json")):
        task = await local_desk.extract_session(wiki="Notes", **json.loads((EXAMPLES / path.name).read_text()))
        plan = filled_in(path.read_text(), task.briefing)
        assert (await local_desk.apply_plan(transcript_id=task.transcript_id, plan=plan)).status == "ingested"

    assert_sound(local_desk)
    pages = await local_desk.pages()
    assert list(pages) == ["Deploying and Rolling Back", "Lisbon Offsite", "Payments and Refunds"]
    releases, offsite, payments = pages.values()
    assert "Mondays and Wednesdays" in releases.summary
    assert "Tuesdays" not in releases.content
    assert "Tuesdays" in str(releases.timeline)
    assert releases.content.count("goes to staging first") == 1
    assert "| Thursday 13 May | Roadmap workshop | Team dinner |" in offsite.content
    assert ("went live" in payments.content, "is due" in payments.content) == (True, False)


def resolved(value, briefed):
    """A recorded plan, with this run's ids and handles."""
    if isinstance(value, dict):
        return {key: resolved(inner, briefed) for key, inner in value.items()}
    if isinstance(value, list):
        return [resolved(inner, briefed) for inner in value]
    if not isinstance(value, str):
        return value
    if value.startswith("@"):
        return briefed.handle(value[2:-1]) if value.startswith('@"') else briefed.pages[value[1:]]
    return re.sub(r"Page:@\{(.*?)\}", lambda title: f"Page:{briefed.pages[title[1]]}", value)


async def replay(desk, name):
    """File each conversation by its plan, which must pass at the first try. Returns all that the pages say."""
    for line in (PLANS / "with_kinds" / name).read_text(encoding="utf-8").splitlines():
        recorded = json.loads(line)
        conversation = recorded.get("conversation") or json.loads((EXAMPLES / recorded["example"]).read_text())
        task = await desk.extract_session(wiki="Notes", **conversation)
        plan = resolved(recorded["plan"], read_briefing(task.briefing))
        receipt = (await desk.apply_plan(transcript_id=task.transcript_id, plan=plan)).receipt
        assert not (receipt.quoted or receipt.disputed or receipt.left_out)
    assert_sound(desk)
    return "\n".join(page.content for page in (await desk.pages()).values())


async def listed(desk, **filters):
    return (await desk.list_statements(wiki="Notes", **filters)).statements


def has_one_for_each(statements, *words):
    return len(statements) == len(words) and all(any(word in one.text for one in statements) for word in words)


async def test_a_projects_history_ends_as_its_current_facts_rules_and_open_items(local_desk):
    pages = await replay(local_desk, "project.jsonl")
    for current in ("--port 9100", "14 invoice PDFs", "$40 a month", "uv run procrastinate", "--no-owner --no-acl"):
        assert current in pages
    for gone in ("--port 80", "celery -A", "6379", "Kafka", "RabbitMQ", "time zone", "timezone", "font cache"):
        assert gone not in pages
    assert has_one_for_each(await listed(local_desk, kind="rule"), "never pip", "Never deploy")
    assert has_one_for_each(await listed(local_desk, kind="question", state="open"), "DPA")
    still_open = ("password reset", "credit notes", "reverse-charge", "browser tests", "customers", "certificate")
    assert has_one_for_each(await listed(local_desk, kind="task", state="open"), *still_open)
    done = ("dead-letter", "rate limiting", "revocation", "duplicate payment rows")
    assert has_one_for_each(await listed(local_desk, state="done"), *done)
    (priyas,) = await listed(local_desk, owner="priya")
    assert str(priyas.due) == "2026-12-23"


async def test_the_examples_end_with_their_decisions_and_a_finished_task(local_desk):
    pages = await replay(local_desk, "examples.jsonl")
    assert ("Mondays and Wednesdays" in pages, "Tuesdays" in pages) == (True, False)
    assert any("Adyen" in decision.text for decision in await listed(local_desk, kind="decision"))
    assert [(task.owner, str(task.due)) for task in await listed(local_desk, state="done")] == [("Tom", "2026-11-30")]


async def test_the_prompts_own_examples_pass_the_checker(local_desk):
    examples = re.findall(r"```\n(<.*?)\n```\n\n```json\n(.*?)\n```", instructions(), re.DOTALL)
    assert len(examples) == 2
    for shown, answer in examples:
        said = re.findall(r'by="(\w+)".*?>(.*?)</m>', shown, re.DOTALL)
        day = re.search(r'date="\w+ (.*?)"', shown)[1]
        task = await local_desk.extract_session(
            wiki="Notes", occurred_at=day, messages=[{"role": "user", "name": n, "content": c} for n, c in said]
        )
        page_id = next(iter(read_briefing(task.briefing).pages.values()), "")
        await local_desk.apply_plan(
            transcript_id=task.transcript_id, plan=json.loads(answer.replace("k7m2x9abqe", page_id))
        )
    content = (await local_desk.page("Deploying and Rolling Back")).content
    assert "### Rolling back" in content
    assert "## Tasks and Questions\n\n- [x] Write a rollback script. (owner: Ana; due: 2026-03-06)" in content
