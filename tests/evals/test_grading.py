"""What counts as found on a page, and how each kind of item is marked."""

import pytest

from tests.evals.pupils import STORY
from wikifold.evals.exam import Sitting, Story
from wikifold.evals.grading import grade, page_words
from wikifold.evals.words import Wording
from wikifold.store.tables import Page

SITTING = Sitting("studio", Story.model_validate(STORY), [0, 1, 2])
RIGHT, NEARLY, WRONG = (True, False), (False, True), (False, False)
CITED = "[Velalund, 2026-03-02](Transcript:k7m2x9abqe#m2)"


@pytest.mark.parametrize(
    ("phrase", "text", "found"),
    [
        ("ruled out", "It was RULED **out**.", True),
        ("ruled out", "Out, he ruled.", False),
        ("port", "Her passport.", False),
        ("wasn't", "It wasn’t.", True),
        ("Ana", "Ana's kiln.", True),
        ("13227", "€13,227.", True),
        ("13,227", "13 227 euros", True),
        ("1250000", "1.250.000", True),
        ("227", "13,227", False),
        ("28", "28.5 at 08:28 on 2026-03-28, in B28", False),
        ("250 ms", "250ms", True),
        ("£24", "On 24 March.", False),
        ("snake_case", r"snake\_case", True),
    ],
)
def test_words_are_found_whole(phrase, text, found):
    assert Wording(text).has_all([phrase]) == found


@pytest.mark.parametrize(
    ("kind", "content", "expected"),
    [
        ("fact", "- VELALUND insures the kiln.", RIGHT),
        ("fact", "- Velalund insures it.\n- There is a kiln.", WRONG),
        ("fact", f"- There is a kiln. {CITED}", WRONG),
        ("noise", "- There is a kiln.", RIGHT),
        ("noise", "## Executive Summary\n\nGorabrin shouts.", WRONG),
        ("untrue", "- Frost was ruled out for the crack.", RIGHT),
        ("untrue", "- Frost made the crack.\n- The crack was not from frost.", WRONG),
        ("untrue_taken_back", "- It runs on moonbeams.", WRONG),
        ("correction", "- The rent is 14,500.", RIGHT),
        ("correction", "- The rent went from 13,227 to 14,500.", RIGHT),
        ("correction", "- There is a rent.", WRONG),
        ("correction", "## Executive Summary\n\nIt costs 13227.\n\n## Key Facts\n\n- It is 14500.", WRONG),
        ("correction", "- It is 14500.\n- *Earlier (2026-03-02):* It is 13227.", NEARLY),
        ("correction", "- *Earlier (2026-03-02):* It is 13227.", WRONG),
        ("correction", "- It is 14500.\n- **Rent:** 13227.", WRONG),
        ("look_alike", "- *The Mews* garage costs 900.", RIGHT),
        ("look_alike", "- *Earlier (2026-03-02):* The garage costs 900.", WRONG),
        ("open_task", "- [ ] Order the glaze. (owner: Ana)", RIGHT),
        ("open_task", "- Ana will order the glaze.", WRONG),
        ("open_task", "- [x] Order the glaze.", WRONG),
        ("done_task", "- [x] Repaint the shutters.", RIGHT),
        ("done_task", "- Ana repainted the shutters.", NEARLY),
        ("done_task", "- [ ] Repaint the shutters.\n- [x] Paint the shutters.", WRONG),
    ],
)
def test_marking(kind, content, expected):
    marks = grade(SITTING, [Page(wiki_id="w", title="Studio", content=f"{content}\n")])
    assert [(mark.right, mark.nearly) for mark in marks if mark.kind == kind] == [expected]


def test_only_what_the_filed_conversations_settle_is_marked():
    assert grade(SITTING, [], filed=0) == []
    assert [mark.kind for mark in grade(SITTING, [], filed=2)] == ["fact", "noise", "untrue_taken_back"]


def test_citations_and_bullets_are_not_words():
    assert page_words(Page(wiki_id="w", title="Studio", content=f"## Kiln\n\n- It is hot. {CITED}\n")) == 4
