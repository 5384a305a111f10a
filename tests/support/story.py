"""The main job as a chat agent sees it: three talks go in, and two cited pages come out."""

import re

from tests.support.plans import add, read_briefing

WIKI = "Team Knowledge Base"

# People state the facts, since the local librarian takes most of what an assistant explains for general advice.
TALKS = {
    "deploy": [
        {"role": "user", "content": "We deploy the API to production by pushing to the main branch."},
        {"role": "assistant", "content": "And how do you know that it worked?"},
        {"role": "user", "content": "After each deploy, our CI runs the smoke tests with `make smoke`."},
    ],
    "rollback": [
        {"role": "user", "content": "We roll back a bad production deploy with `deployctl rollback`."},
        {"role": "assistant", "content": "How long does that take?"},
        {"role": "user", "content": "Our rollback of a production deploy takes about two minutes."},
    ],
    "sourdough": [
        {"role": "user", "content": "I feed my sourdough starter twice a day with rye flour."},
        {"role": "assistant", "content": "And how do you bake it?"},
        {"role": "user", "content": "I always bake my sourdough loaf at 230 degrees for 40 minutes."},
    ],
}


def play_the_librarian(request):
    """The plans that a model should give. Page ids and message numbers come from the briefing."""
    briefed = read_briefing(request.briefing)
    talk = " ".join(briefed.messages.values())
    if "sourdough" in talk:
        page = {
            "page": "new1",
            "title": "Sourdough Baking",
            "shelf": "Kitchen",
            "summary": "Feed the starter, and bake the loaf.",
        }
    elif "roll back" in talk:
        page = {"page": briefed.pages["Deploying"], "title": "Deploying and Rolling Back"}
    else:
        page = {
            "page": "new1",
            "title": "Deploying",
            "shelf": "Engineering",
            "summary": "CI ships each deploy to production.",
        }
    facts = [add(page["page"], said, label) for label, said in briefed.messages.items() if not said.endswith("?")]
    return {"pages": [page], "add": facts, "left_out": "Questions."}


async def tell_the_story(tools):
    await tools.create_wiki(name=WIKI, description="Engineering runbooks, and whatever else the team learns.")
    ids = {}
    for name, messages in TALKS.items():
        ids[name] = (await tools.add_transcript(wiki=WIKI, messages=messages))["transcript_id"]
        contents = await tools.drained(WIKI, seconds=300)  # the first run on a machine downloads Temporal
    assert contents["failed"] == 0

    pages = [await tools.get_page(page_id=head["page_id"]) for head in (await tools.list_pages(wiki=WIKI))["pages"]]
    assert len(pages) == 2
    releases, baking = sorted(pages, key=lambda page: ids["sourdough"] in page["content"])
    for page, talks, facts in (
        (releases, ["deploy", "rollback"], ["main branch", "`make smoke`", "`deployctl rollback`", "two minutes"]),
        (baking, ["sourdough"], ["twice a day", "230 degrees"]),
    ):
        assert f"[{page['title']}](Page:{page['page_id']})" in contents["content"]
        statements = [line for line in page["content"].splitlines() if line.startswith("- ")]
        cited = {line: re.findall(r"\(Transcript:(\w+)#m(\d+)\)", line) for line in statements}
        assert all(cited.values())
        assert {citation[0] for citations in cited.values() for citation in citations} == {ids[talk] for talk in talks}
        for fact in facts:
            said = []
            for transcript_id, number in next(citations for line, citations in cited.items() if fact in line):
                transcript = await tools.get_transcript(transcript_id=transcript_id)
                assert transcript["status"] == "ingested"
                said.append(transcript["messages"][int(number) - 1]["content"])
            assert any(fact in message for message in said)
    assert (await tools.search(wiki=WIKI, query="smoke tests", kind="page"))["results"][0]["title"] == releases["title"]
    return contents
