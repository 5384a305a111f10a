"""Only the same claim is an echo or a confirmation."""

import pytest

from tests.support.plans import read_briefing, supersede

PRIVATE = "The customer exports bucket in Frankfurt is private."
PUBLIC = PRIVATE.replace("private", "public")
OPPOSITES = [
    (PRIVATE, "The customer exports bucket in Frankfurt is now public."),
    ("Versioning is enabled on the Frankfurt backup bucket.", "Versioning is disabled on the Frankfurt backup bucket."),
    ("The migration runs before the nightly backup job.", "The migration runs after the nightly backup job."),
    ("The pager fires when disk usage is above 80 percent.", "The pager fires when disk usage is below 80 percent."),
    ("Request logging is on for the billing gateway.", "Request logging is off for the billing gateway."),
    ("The billing gateway listens on port 8080.", "The billing gateway listens on port 9090."),
    ("Contractors may sign the security policy.", "Contractors must sign the security policy."),
    ("The primary replicates to the Lisbon cluster.", "The Lisbon cluster replicates to the primary."),
    ("The exports bucket is not encrypted at rest.", "The exports bucket is encrypted at rest."),
    ("The exports bucket is private and the logs bucket is public.", "The exports bucket is public."),
    ("The exports bucket will be deleted by the cleanup job.", "The exports bucket was deleted by the cleanup job."),
    ("The old cluster serves the billing traffic.", "The new cluster serves the billing traffic."),
    ("The discount for returning customers is 50%", "The discount for returning customers is 50€"),
    ("The Lisbon uplink carries 100 Mb per second.", "The Lisbon uplink carries 100 MB per second."),
    ("Die Migration läuft vor dem nächtlichen Backup.", "Die Migration läuft nach dem nächtlichen Backup."),
]


@pytest.mark.parametrize(("first", "second"), OPPOSITES)
async def test_one_word_makes_it_another_claim(wiki, first, second):
    await wiki.file(f"Ana: {first}")
    receipt = await wiki.file(f"Ben: {second}")
    assert receipt.confirmed == 0
    assert second in await wiki.text()


async def test_nor_is_it_an_assistants_echo(wiki):
    await wiki.file(f"Ana: {PRIVATE}")
    await wiki.file(f"Assistant: {PUBLIC}")
    assert PUBLIC in await wiki.statements()


async def test_what_is_said_with_each_request_is_kept_once_unless_it_has_news(wiki):
    for diet in ("I'm a vegetarian", "As I said, I'm vegetarian", "I'm vegan"):
        await wiki.file(f"{diet}. What should I cook tonight?", "Try a lentil curry.")
    assert sorted(await wiki.statements()) == ["I'm a vegetarian.", "I'm vegan."]


@pytest.mark.parametrize("lead_in", ["", "Got it, ", "Noted. ", "I'll remember that "])
async def test_saying_it_back_adds_nothing(wiki, lead_in):
    told, said_back = "My cello lessons are on Thursdays at the conservatory.", "cello lessons are on Thursdays at the"
    reply = f"{lead_in}{'your' if lead_in else 'Your'} {said_back} conservatory."
    await wiki.file(told, reply)
    await wiki.file(f"Assistant: {reply}")
    assert await wiki.statements() == [told]


async def test_going_back_to_the_earlier_state_is_news(wiki):
    await wiki.file(f"Ana: {PRIVATE}")
    await wiki.file(f"Assistant: {PUBLIC}")
    assert (await wiki.file(f"Assistant: {PRIVATE.replace('is', 'is now')}")).kept > 0
    assert PUBLIC not in await wiki.statements()


async def briefed(desk, model, text):
    model.script = [{"left_out": "Only looking."}]
    await desk.file(text, role="assistant", name=None)
    return read_briefing(model.requests[-1].briefing).messages[1]


@pytest.mark.parametrize(
    "report",
    [
        "The wiki says that the bucket is private, but it is public as of this morning.",
        "According to the wiki, the bucket is private; it is public in the console.",
        "Your wiki notes a private bucket, and I found that it is public.",
        "I checked, and it is public. Before: {cited}",
    ],
)
async def test_what_an_assistant_adds_to_a_report_of_the_wiki_is_briefed(desk, model, report):
    await desk.file(PRIVATE)
    cited = (await desk.page()).content.splitlines()[-1].removeprefix("- ")
    message = await briefed(desk, model, report.format(cited=cited))
    assert ("it is public" in message, "private" in message) == (True, False)


async def test_superseded_words_are_news_when_an_assistant_says_them_for_itself(desk, model):
    await desk.file(PRIVATE, on="2026-01-01")
    model.script = [{"supersede": [supersede("b1", PUBLIC)]}]
    await desk.file(PUBLIC, on="2026-02-01")
    assert "private" in await briefed(desk, model, f"I have changed the policy back. {PRIVATE}")
    assert "private" not in await briefed(desk, model, f"The wiki says this. {PRIVATE}")
