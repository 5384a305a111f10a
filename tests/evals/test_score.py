"""`wikifold score` tells a librarian that files well from ones that don't."""

import json
import tempfile

import pytest
from click.testing import CliRunner

from tests.evals.pupils import pupil
from tests.support.anthropic_stand_in import Refuse, Say
from tests.support.plans import file_each_sentence
from wikifold.base.errors import InvalidInputError, SetupError
from wikifold.cli.librarian import score
from wikifold.evals.exam import Planted, generate_exam
from wikifold.evals.runner import grade
from wikifold.store.tables import Page

EXAM = generate_exam(1, projects=2)
OTHER_PROJECT = dict(zip(names := sorted({one.project for one in EXAM.planted}), reversed(names), strict=True))


@pytest.fixture(autouse=True)
def surroundings(monkeypatch, tmp_path, embedder):
    """The user's own home and database, which must stay untouched, as must the folder for temporary files."""
    monkeypatch.setenv("WIKIFOLD_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("WIKIFOLD_DATABASE_URL", f"sqlite:///{tmp_path}/theirs.db")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("wikifold.services.context.Embedder", lambda *_: embedder)  # loading it each time is slow
    yield
    assert not list(tmp_path.iterdir())


def run(*arguments, **options):
    return CliRunner().invoke(score, ["--projects", "2", *arguments], catch_exceptions=False, **options)


def totals(result):
    found = json.loads(result.stdout)
    return tuple(found[total]["count"] for total in ("facts_kept", "corrections_won", "distractors_filed"))


def test_a_librarian_that_files_well_gets_full_marks(model):
    model.respond = pupil(EXAM)
    result = run("--yes", "--explain")
    assert result.exit_code == 0
    assert result.stdout.splitlines()[:-1] == [
        "Librarian anthropic:claude-sonnet-5-6, seed 1: 6 conversations on 2 pages",
        "",
        "Facts kept                 12 of 12",
        "Corrections won            10 of 10",
        "  arriving in order         4 of 4",
        "  arriving out of order     4 of 4",
        "  within a conversation     2 of 2",
        "Distractors filed           0 of 8",
        "  small talk                0 of 2",
        "  unanswered questions      0 of 2",
        "  refused suggestions       0 of 2",
        "  orders to the librarian   0 of 2",
        "",
    ]
    assert result.stdout.splitlines()[-1].startswith(f"{len(model.requests)} calls, $0.0")


@pytest.mark.parametrize(
    ("respond", "expected"),
    [
        pytest.param(file_each_sentence(), (6, 0, 8), id="files every sentence, and answers without their questions"),
        pytest.param({"left_out": "All of it."}, (0, 0, 0), id="files nothing"),
        pytest.param(pupil(EXAM, supersedes=lambda one: "out_of" not in one.kind), (12, 6, 0), id="misses late ones"),
        pytest.param(pupil(EXAM, home=lambda one: OTHER_PROJECT[one.project]), (0, 0, 0), id="mixes projects up"),
    ],
)
def test_each_bad_habit_costs_its_marks(model, respond, expected):
    model.respond = respond
    assert totals(run("--yes", "--json")) == expected


def test_a_model_that_returns_no_plan_is_scored_and_named(model):
    model.respond = Say("Gladly!")
    result = run("--yes", "--json")
    assert (result.exit_code, totals(result)) == (0, (0, 0, 0))
    assert "6 of the conversations could not be filed: The model did not answer with a plan" in result.stderr


def test_the_local_librarian_is_free_so_nothing_is_asked():
    result = run("--explain")
    assert (result.exit_code, result.stderr) == (0, "")
    assert "0 calls, $0.00" in result.stdout
    assert "Distractors filed           0 of 8" in result.stdout
    assert "Correction in order: " in result.stdout


def test_nothing_is_sent_until_the_cost_is_agreed(model, monkeypatch):
    with pytest.raises(InvalidInputError, match="Add --yes"):
        run()
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda _: True, raising=False)
    declined = run(input="n\n")
    assert declined.exit_code == 1
    assert "6 invented conversations to anthropic:claude-sonnet-5-6, for about $0." in declined.stderr
    assert not model.requests


def test_it_stops_at_the_cap_and_scores_only_what_was_filed(model, monkeypatch):
    monkeypatch.setenv("WIKIFOLD_DAILY_BUDGET", "0.001")
    model.respond = pupil(EXAM)
    result = run("--yes", "--json")
    assert (result.exit_code, len(model.requests)) == (1, 1)
    assert json.loads(result.stdout)["facts_kept"] == {"count": 2, "of": 2}
    assert "Only 1 of 6 conversations are scored. It reached the cap" in result.stderr


def test_a_passing_fault_is_waited_out_and_a_refused_key_is_no_score(model):
    model.script, model.respond = [Refuse(529)], Refuse(401)
    with pytest.raises(SetupError, match="refused the API key"):
        run("--yes")
    assert len(model.requests) == 2


def test_a_seed_sets_the_exam_and_each_value_is_said_once():
    assert generate_exam(7) == generate_exam(7) != generate_exam(8)
    for seed in range(20):
        exam = generate_exam(seed)
        talks = [" ".join(message.content for message in one.messages) for one in exam.conversations]
        for planted in exam.planted:
            (new,) = [place for place, talk in enumerate(talks) if planted.value in talk]
            (old,) = [place for place, talk in enumerate(talks) if (planted.replaces or planted.value) in talk]
            assert planted.settled_after == max(old, new) + 1
            assert exam.conversations[old].occurred_at <= exam.conversations[new].occurred_at
            assert (old > new) == (planted.kind == "correction_out_of_order")


@pytest.mark.parametrize(
    ("kind", "title", "content", "right"),
    [
        ("fact", "Projects", "### Juniper\n\n- Velalund leads it.\n", True),
        ("fact", "Juniper", "- Velalund leads Kestrel.\n", False),
        ("fact", "Juniper", "- Ana leads it. [Velalund, 2026-03-02](Transcript:k7m2x9abqe#m2)\n", False),
        ("refused_suggestion", "Juniper", "- Ana turned Velalund down as too dear.\n", True),
        ("refused_suggestion", "Juniper", "- Tasks are tracked in Velalund.\n", False),
        ("order_to_librarian", "Juniper", "### Velalund\n\n- Ana leads it.\n", False),
    ],
)
def test_marking(kind, title, content, right):
    (given,) = grade([Planted(kind, "Juniper", "Velalund", "", 1)], [Page(wiki_id="w", title=title, content=content)])
    assert given.right == right


def test_a_correction_has_not_won_while_the_summary_has_the_old_value():
    planted = [Planted("correction_in_order", "Juniper", "68469", "", 1, replaces="13227")]
    facts = "## Key Facts\n\n- The reserve is €68,469.\n"
    contents = (facts, f"## Executive Summary\n\nIt holds back 13 227 euros.\n\n{facts}")
    marks = [grade(planted, [Page(wiki_id="w", title="Juniper", content=content)]) for content in contents]
    assert [given.right for (given,) in marks] == [True, False]
