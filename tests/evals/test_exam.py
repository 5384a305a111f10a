"""Reading stories, and choosing an exam from them. Nothing here depends on what the shipped stories say."""

import json
from pathlib import Path

import pytest

from tests.evals.pupils import STORY
from wikifold.base.errors import InvalidInputError
from wikifold.evals.exam import load_exam, load_stories


def test_the_shipped_and_development_stories_load_and_are_apart():
    shipped, development = load_stories(), load_stories(Path(__file__).parents[2] / "benchmarks/stories")
    assert len(shipped) == 10
    assert shipped.keys().isdisjoint(development)


def test_a_seed_chooses_the_stories_and_which_arrive_out_of_order():
    def chosen(seed, count=None):
        return [(sitting.name, sitting.order) for sitting in load_exam(seed, count).sittings]

    assert chosen(7, 3) == chosen(7)[:3] != chosen(8, 3)
    late = [order for _, order in chosen(7) if order != sorted(order)]
    assert len(late) == 4
    assert all(order == [*range(1, len(order)), 0] for order in late)


def test_conversations_are_put_in_order_of_date(tmp_path):
    (tmp_path / "studio.json").write_text(json.dumps(STORY | {"conversations": STORY["conversations"][::-1]}))
    assert [one.occurred_at.month for one in load_stories(tmp_path)["studio"].conversations] == [1, 3, 6]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"\xff", "is not UTF-8"),
        (b"{\n,", "is not JSON: .* line 2"),
        (b"[]", "must be one object"),
        (b"{}", "conversations: "),
        ({"conversations": [{"messages": [{"role": "user", "content": "Hi"}]}]}, r"conversations\[0\].occurred_at"),
        ({"kept": []}, "kept: "),
        ({"keep": [{"words": []}]}, r"keep\[0\].words: "),
        ({"noise": [{"words": ["?"]}]}, "must have a word"),
        ({"corrections": [{"old": ["13227"], "new": ["99"]}]}, r'corrections\[0\].new: no message has all of \["99"\]'),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, problem):
    (tmp_path / "bad.json").write_bytes(content if isinstance(content, bytes) else json.dumps(STORY | content).encode())
    with pytest.raises(InvalidInputError, match=rf"bad\.json .*{problem}"):
        load_stories(tmp_path)


def test_too_few_stories(tmp_path):
    with pytest.raises(InvalidInputError, match="has no stories"):
        load_exam(1, folder=tmp_path)
    with pytest.raises(InvalidInputError, match="has only 10"):
        load_exam(1, 11)
