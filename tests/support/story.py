"""The main job as a chat agent sees it: three talks go in, and two cited pages come out."""

import re

from tests.support.plans import add, read_briefing

WIKI = "Team Knowledge Base"

TALKS = {
    "deploy": [
        {"role": "user", "content": "Hi! How do we deploy the API to production?"},
        {"role": "assistant", "content": "You deploy by pushing to the main branch, and CI ships it to production."},
        {"role": "user", "content": "And how do I know that it worked?"},
        {"role": "assistant", "content": "After each deploy, run the smoke tests with `make smoke`."},
    ],
    "rollback": [
        {"role": "user", "content": "The last deploy broke checkout. How do we roll back?"},
        {"role": "assistant", "content": "To roll back a bad deploy, run `deployctl rollback` with the previous tag."},
        {"role": "assistant", "content": "A rollback in production takes about two minutes."},
    ],
    "sourdough": [
        {"role": "user", "content": "Any tips for my sourdough starter?"},
        {"role": "assistant", "content": "Feed a sourdough starter twice a day with equal weights of flour and water."},
        {"role": "assistant", "content": "Bake the sourdough loaf at 230 degrees for 40 minutes."},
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
    assert re.search("deploy", releases["title"], re.I)
    assert re.search("roll", releases["title"], re.I)
    assert re.search("sourdough", baking["title"], re.I)
    for page, talks, facts in (
        (releases, ["deploy", "rollback"], ["main branch", "`make smoke`", "`deployctl rollback`", "two minutes"]),
        (baking, ["sourdough"], ["twice a day", "230 degrees"]),
    ):
        assert f"Page:{page['page_id']}" in contents["content"]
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
