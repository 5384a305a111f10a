"""Each check finds its fault, and leaves alone what only looks like it."""

import pytest

from tests.support.anthropic_stand_in import Say
from tests.support.planting import plant
from wikifold.base.errors import NotFoundError

TIDES = "twice a day in winter, and the lower road is then closed to cars and buses until the water has gone."


async def lint(desk, kind):
    return [one.titled(one.says) for one in (await desk.lint_wiki(wiki=desk.wiki, kind=kind)).findings]


async def write(desk, title, content, **fields):
    return await desk.create_page(wiki=desk.wiki, title=title, content=content, **fields)


@pytest.mark.both_databases
async def test_broken_links(local_desk):
    desk = local_desk
    gone = await write(desk, "Gone", "It was here.")
    await write(desk, "Kubernetes", "A scheduler.")
    decoys = "[[kubernetes]] ![[plan.png]] [[#Setup]] [b](https://x.example/b.md) `[[code]]`"
    await write(desk, "Notes", f"See Page:{gone.page_id}, [[Kuberentes]] and [a](Lost%20one.md). {decoys}")
    await desk.delete_page(page_id=gone.page_id)
    await desk.update_wiki(wiki=desk.wiki, content="Start at [[Nowhere]].", base_revision=1)
    found = (await desk.lint_wiki(wiki=desk.wiki, kind="broken_link")).findings
    assert {one.titled(one.says): [one.titled(repair) for repair in one.repairs] for one in found} == {
        f"“Notes” links the id {gone.page_id}, which leads to no page.": [],
        "“Notes” links “kuberentes”, which leads to no page.": ["Have that name lead to “Kubernetes”"],
        "“Notes” links the file “Lost one.md”, which is no page.": [],
        "The contents link “nowhere”, which leads to no page.": [],
    }
    misspelt = next(one for one in found if one.repairs)
    assert "[[Kuberentes]]" in misspelt.evidence[0].text
    await desk.review_finding(wiki=desk.wiki, finding_id=misspelt.finding_id, decision="accept")
    assert len(await lint(desk, "broken_link")) == 3


@pytest.mark.both_databases
async def test_ambiguous_links(local_desk):
    desk = local_desk
    for title, shelf in (("Mercury", "Planets"), ("Mercury", "Metals"), ("Venus", "Planets")):
        await write(desk, title, f"One of the {shelf}.", shelf=shelf)
    await write(desk, "Notes", "[[Mercury]] and [[Venus]].")
    assert await lint(desk, "ambiguous_link") == ["“Notes” links “mercury”, which may mean “Mercury” or “Mercury”."]
    assert await lint(desk, "duplicate_pages") == []


async def test_orphans_and_the_contents(local_desk):
    desk = local_desk
    for title in ("One", "Two", "Three", "Alone"):
        await write(desk, title, "[[Linked]] is the next.")
    await write(desk, "Linked", "The end.")
    await write(desk, "Stand-up", "We met.", type="meeting")
    assert await lint(desk, "missing_from_contents") == []
    await desk.update_wiki(wiki=desk.wiki, content="[[One]] [[Two]] [[Three]] [[Linked]]", base_revision=1)
    assert await lint(desk, "orphan") == ["No page links “Alone”."]
    assert await lint(desk, "missing_from_contents") == ["The contents, as written, link most pages but not “Alone”."]
    await plant(desk, "Filed", "The boiler burns gas.")
    assert await lint(desk, "orphan") == ["No page links “Alone”."]


@pytest.mark.both_databases
async def test_stale_oversized_and_unsummarised_pages(local_desk):
    desk = local_desk
    three = ("The boiler is in the cellar.", "The boiler burns gas.", "The boiler is serviced in May.")
    await plant(desk, "Boiler", *three, on="2020-01-05")
    await plant(desk, "Roof", "The roof is slate.", on="2020-01-05", summary="It is slate.")
    await plant(desk, "Roof", "The roof was repaired.")
    await plant(desk, "Kick-off", "We agreed to begin.", on="2020-01-05", type="meeting")
    await write(desk, "Long", "Opening.\n\n" + "\n".join(f"- Fact {n} has some more words in it." for n in range(300)))
    assert await lint(desk, "stale_page") == ["Nothing on “Boiler” has been said or written since 2020-01-05."]
    assert await lint(desk, "missing_summary") == ["“Boiler” has no summary."]
    assert await lint(desk, "oversized_page") == ["“Long” has 2,401 words; past 2,000, a page is better split."]


@pytest.mark.both_databases
async def test_statements_whose_source_has_gone(local_desk):
    desk = local_desk
    planted = await plant(desk, "Boiler", "The boiler burns gas.")
    await plant(desk, "Boiler", "The boiler is in the cellar.")
    await desk.edit(await desk.page("Boiler"), "burns gas", "runs on gas")
    await write(desk, "Pasted", "- The flue is new. [Ana, 2026-01-01](Transcript:abcdefghjk#m2)\n- Mine alone.")
    await desk.forget_transcript(transcript_id=planted.transcript_id)
    found = (await desk.lint_wiki(wiki=desk.wiki, kind="source_gone")).findings
    assert {one.evidence[0].text for one in found} == {"The boiler runs on gas.", "The flue is new."}
    assert {one.state for one in found} == {"review"}


@pytest.mark.parametrize(
    ("title", "text", "state"),
    [
        ("Billing", "Billing runs on PostgreSQL in the Lisbon data centre", "due"),
        ("Hosting", "Billing runs on PostgreSQL in the Lisbon data centre.", "due"),
        ("Hosting", "Billing now runs on PostgreSQL in a Lisbon data centre.", "review"),
        ("Hosting", "Billing runs on PostgreSQL in the Lisbon data center.", "review"),
        ("Hosting", "Invoices are sent when the total is > 5 euros.", "review"),  # whose invoices?
        ("Billing", "Invoices are sent when the total is != 5 euros.", None),
        ("Billing", "Invoices are sent when the total is > .5 euros.", None),
        ("Billing", "Clear old ones with `git branch -D` each month.", None),
        ("Hosting", "Billing runs on PostgreSQL in the Porto data centre.", None),
        ("Hosting", "Billing never runs on PostgreSQL in the Lisbon data centre.", None),
        ("Hosting", "PostgreSQL runs on Billing in the Lisbon data centre.", None),
        ("Hosting", "It is backed up every night.", None),  # on each page, "it" is something else
        ("Billing", "Invoices are sent when the total is < 5 euros.", None),
    ],
)
async def test_duplicate_statements(local_desk, title, text, state):
    desk = local_desk
    first = ("Billing runs on PostgreSQL in the Lisbon data centre.", "It is backed up every night.")
    await plant(
        desk,
        "Billing",
        *first,
        "Invoices are sent when the total is > 5 euros.",
        "Clear old ones with `git branch -d` each month.",
    )
    await plant(desk, title, text)
    found = (await desk.lint_wiki(wiki=desk.wiki, kind="duplicate_statement")).findings
    assert [one.state for one in found] == [state] * bool(state)


@pytest.mark.both_databases
async def test_duplicate_pages(local_desk):
    desk = local_desk
    steps = "- Turn the key to the left.\n- Wait for the green light.\n- Push the door firmly open.\n"
    for title, content in [
        *[("Recipes", "- Soup needs more salt than you think.")] * 2,
        ("Deployment", "We deploy on Tuesdays."),
        ("Deployments", "We roll back by hand."),
        ("Opening up", steps),
        ("Morning routine", steps),
        ("Gate 14", steps.replace("the", "its")),
        ("Gate 15", steps.replace("the", "its")),
        ("University", "A school."),
        ("Universe", "All there is."),
        ("Tides", f"The harbour floods {TIDES}"),
        ("Sea levels", f"The harbour flooods {TIDES}"),
        ("C++", "A language."),
        ("C#", "A language."),
    ]:
        await write(desk, title, content)
    found = (await desk.lint_wiki(wiki=desk.wiki, kind="duplicate_pages")).findings
    assert {one.titled(one.says): one.state for one in found} == {
        "“Recipes” and “Recipes” are the same, word for word.": "due",
        "“Sea levels” and “Tides” have much the same statements.": "review",
        "“Deployments” and “Deployment” have much the same title.": "review",
        "“Morning routine” and “Opening up” have much the same statements.": "review",
    }
    assert await lint(desk, "duplicate_statement") == []


@pytest.mark.both_databases
async def test_relations_in_a_circle(local_desk):
    desk = local_desk
    await write(desk, "Engine", "## Relations\n\n- part-of [[Car]]\n- uses [[Battery]]\n")
    await write(desk, "Battery", "## Relations\n\n- part-of [[Car]]\n- uses [[Engine]]\n")
    await write(
        desk,
        "Car",
        "## Relations\n\n| Relation | Target |\n|---|---|\n| part-of | [[Engine]] |\n| uses | [[Battery]] |\n",
    )
    (finding,) = (await desk.lint_wiki(wiki=desk.wiki, kind="inconsistent_relations")).findings
    assert [finding.titled(repair) for repair in finding.repairs] == ["Withdraw: “Engine” part-of “Car”"]
    await desk.review_finding(wiki=desk.wiki, finding_id=finding.finding_id, decision="accept")
    assert await lint(desk, "inconsistent_relations") == []
    assert "part-of" in (await desk.get_timeline(page_id=(await desk.page("Engine")).page_id)).timeline[0].event


@pytest.mark.both_databases
async def test_unfiled_transcripts(desk, model):
    model.respond = lambda request: Say("No plan.")
    failed = await desk.file("The boiler burns gas.")
    await desk.say("This one has only just come.")
    assert await lint(desk, "unfiled_transcript") == [
        f"Transcript:{failed.transcript_id} could not be filed. Its receipt says why, and it can be retried."
    ]


@pytest.mark.both_databases
async def test_lint_changes_nothing_comes_in_parts_and_honours_a_dismissal(local_desk, monkeypatch):
    desk = local_desk
    monkeypatch.setattr("wikifold.operations.dream._PER_REPLY", 4)
    for number in range(6):
        await write(desk, f"Page {number}", "Words.")
    before = await desk.get_history(wiki=desk.wiki)
    first = await desk.lint_wiki(wiki=desk.wiki)
    rest = await desk.lint_wiki(wiki=desk.wiki, cursor=first.next_cursor)
    assert first.counts == {"orphan": 6}
    assert len({one.finding_id for one in (*first.findings, *rest.findings)}) == 6
    assert await desk.get_history(wiki=desk.wiki) == before
    await desk.review_finding(wiki=desk.wiki, finding_id=first.findings[0].finding_id, decision="dismiss")
    assert (await desk.lint_wiki(wiki=desk.wiki)).counts == {"orphan": 5}
    with pytest.raises(NotFoundError, match="no finding"):
        await desk.review_finding(wiki=desk.wiki, finding_id="unknown", decision="dismiss")
