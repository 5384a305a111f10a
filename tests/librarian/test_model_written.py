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
