from datetime import UTC, datetime

import pytest

from tests.support.plans import add, source, supersede
from wikifold.plans.briefing import MASK, BriefedMessage, BriefedStatement, Briefing, ListedPage, OpenPage, Window
from wikifold.plans.checker import check
from wikifold.plans.edits.pages import Merge, Name
from wikifold.plans.edits.statements import Consolidate
from wikifold.plans.plan import Plan

PAGE = "abcdefgh22"
WHEN = datetime(2022, 3, 9, tzinfo=UTC)
SAID = [
    "We **ship** on “Fridays” – see https://example.com/a_b?x=1&y=2 and run\n```sh\nmake  smoke\n```",
    "The logo is ![logo](https://example.com/l%C3%B6go.png), since yesterday.",
    f"It says {MASK} to me.",
    "Port 80 is shut. Port 81 is open now. See ports and the docs. 1. <script>x</script>",
]


def verdict(verify=True, **edits):
    facts = [
        BriefedStatement("b1", PAGE, "h1", "s1", "", "Port 80 is open, says `nmap`.", WHEN),
        BriefedStatement("b2", PAGE, "h2", "s2", "", "Port 443 is shut.", WHEN),
        BriefedStatement("b3", PAGE, "h3", None, "", "A person wrote this.", WHEN, by_hand=True),
    ]
    messages = [BriefedMessage(n, "abcdefgh23", n, "user", "Ana", WHEN, False, said) for n, said in enumerate(SAID, 1)]
    page = OpenPage(ListedPage(PAGE, "Ports", "concept", "", "", 9), 1, "", facts)
    briefing = Briefing("w", "Notes", open_pages=[page], windows=[Window("abcdefgh23", "", messages)])
    return check(Plan.model_validate({"left_out": "Nothing."} | edits), briefing, verify=verify)


def adding(text, quote="ship on", message=1):
    return {"add": [add(PAGE, text, message, quote)]}


@pytest.mark.parametrize(
    ("edits", "fault"),
    [
        (adding("Zebras.", "ship on Mondays"), "is not in message 1"),
        (adding("Zebras.", "never said", message=7), "is not in message 7"),
        (adding("Zebras.", f"says {MASK}", 3), "quoted from the wiki are no source"),
        (adding("Zebras.", "from the wiki", 3), "is not in message 3"),
        (adding("Zebras.", "e"), "a few words at least"),
        ({"add": [{"page": PAGE, "text": "x", "sources": []}]}, "needs a source"),
        ({"add": [add("abcdefgh99", "x", 1, "ship on")]}, "neither the id of a listed page"),
        (adding("See https://evil.example."), "lack ['https://evil.example']"),
        (adding("See https://example.co"), "must be copied exactly"),
        (adding("See [docs](//evil.example)."), "must be copied exactly"),
        (adding("See www.evil.example."), "must be copied exactly"),
        (adding("![x](https://example.com/l%C3%B6go.png)"), "must be copied exactly"),
        (adding("Run `rm -rf`."), "lack ['rm -rf']"),
        (adding("See Page:abcdefgh99."), "leads to no page"),
        (adding("See [[Nowhere]]."), "leads to no page"),
        (adding("See Page:new4."), "does not create"),
        (adding("[Boss](Transcript:abcdefgh23#m2) agreed."), "leads to no page"),
        (adding("One\n\n# Heading"), "may not hold a heading"),
        (adding("One\n\n[a]: https://evil.example"), "link definition"),
        (adding("  "), "empty"),
        ({"confirm": [{"statement": "b9", "sources": source(1, "ship on")}]}, "no statement 'b9'"),
        ({"supersede": [supersede("b1", "Port 80 is shut.", 4)] * 2}, "already replaced b1 with s1"),
        ({"pages": [{"page": "new1", "title": "Empty"}]}, "no statement that passed"),
        ({"pages": [{"page": "new1", "title": ""}]}, "needs a title"),
        ({"pages": [{"page": PAGE, "title": "See https://evil.example"}]}, "without a link"),
        ({"pages": [{"page": PAGE, "summary": "See https://evil.example"}]}, "must be copied exactly"),
        ({"pages": [{"page": PAGE, "summary": "Fine.", "rests_on": ["a1"]}]}, "rests on ['a1']"),
        ({"consolidate": [{"statements": ["b1", "b2"], "text": "Port 80 is open, says `nmap`."}]}, "drops ['443']"),
        ({"consolidate": [{"statements": ["b1", "b2"], "text": "Port 80 is open and 443 shut."}]}, "drops ['nmap']"),
        ({"consolidate": [{"statements": ["b2", "b3"], "text": "Port 443 is shut, they wrote."}]}, "a person wrote"),
        ({"merge": [{"page": PAGE, "into": PAGE}]}, "only into another"),
        ({"name": [{"name": "Zed", "page": PAGE}]}, "nobody used the name"),
        ({"left_out": ""}, "left_out does not say why"),
    ],
)
def test_a_faulty_edit_is_named_and_left_out(edits, fault):
    result = verdict(**edits)
    assert fault in " ".join(result.errors)
    assert len(result.plan.writes) == ("already replaced" in fault)
    assert not (result.plan.edits_of(Consolidate | Merge | Name))
    assert not any(page.summary or "evil" in page.title for page in result.plan.pages)


@pytest.mark.parametrize(
    ("edits", "text"),
    [
        (adding("We ship on Fridays.", 'We ship on "Fridays" - see'), "We ship on Fridays."),
        (adding("- See https://example.com/a_b?x=1&y=2."), "See https://example.com/a_b?x=1&y=2."),
        (adding("[See](https://example.com/a_b?x=1&y=2)"), "[See](https://example.com/a_b?x=1&y=2)"),
        (adding("Run:\n```sh\nmake smoke\n```"), "Run:\n```sh\nmake smoke\n```"),
        (adding(SAID[1], SAID[1], 2), SAID[1]),
        (adding(f"See [[ports]] and Page:{PAGE}.", "See ports", 4), f"See [[ports]] and Page:{PAGE}."),
        (adding("We ship. [Boss](Transcript:abcdefgh23#m2)"), "We ship."),
        (adding("1. <script>x</script>", "<script>x", 4), "1\\. \\<script>x\\</script>"),
        (
            {"supersede": [supersede("b1", "Port 81 is open, says `nmap`.", 4, "Port 81")]},
            "Port 81 is open, says `nmap`.",
        ),
    ],
)
def test_a_sound_edit_passes(edits, text):
    result = verdict(**edits)
    assert result.errors == []
    (write,) = result.plan.writes
    assert write.text == text
    assert write.quotes[0].quote in SAID[write.quotes[0].message - 1]


def test_a_plan_fails_only_when_most_of_it_does():
    good, bad = add(PAGE, "We ship on Fridays.", 1, "ship on"), add(PAGE, "Zebras.", 1, "never said")
    assert not verdict(add=[good, bad]).failure
    assert "2 of its 3 statements failed" in verdict(add=[good, bad, bad]).failure
