"""`wikifold score` tells a librarian that files well from ones that don't."""

import json
import tempfile

import pytest
from click.testing import CliRunner

from tests.evals.pupils import LOOK_ALIKE, NEW, OLD, STORY, pupil
from tests.support.anthropic_stand_in import Refuse, Say
from tests.support.plans import file_each_sentence
from wikifold.base.errors import InvalidInputError, SetupError
from wikifold.cli.librarian import score

TOTALS = ("facts_kept", "noise_filed", "untrue_filed", "corrections_won", "look_alikes_left_alone", "tasks_right")


@pytest.fixture(autouse=True)
def surroundings(monkeypatch, tmp_path, embedder):
    """The user's own home and database, which must stay untouched, as must the folder for temporary files."""
    monkeypatch.setenv("WIKIFOLD_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("WIKIFOLD_DATABASE_URL", f"sqlite:///{tmp_path}/theirs.db")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("wikifold.services.context.Embedder", lambda *_: embedder)  # loading it each time is slow
    yield
    assert not list(tmp_path.iterdir())


@pytest.fixture
def run(tmp_path_factory):
    """Scores two copies of the tiny story, of which the first arrives out of order."""
    folder = tmp_path_factory.mktemp("stories")
    for name in ("one", "two"):
        (folder / f"{name}.json").write_text(json.dumps(STORY))
    return lambda *arguments, **options: CliRunner().invoke(
        score, ["--stories", str(folder), *arguments], catch_exceptions=False, **options
    )


def totals(result):
    found = json.loads(result.stdout)
    return tuple(found[total]["count"] for total in TOTALS)


def test_a_librarian_that_files_well_gets_full_marks(model, run):
    model.respond = pupil()
    result = run("--yes", "--explain")
    assert result.exit_code == 0
    *table, size, spent = result.stdout.splitlines()
    assert table == [
        "Librarian anthropic:claude-sonnet-5-6, seed 1: 6 conversations in 2 wikis, on 2 pages",
        "",
        "Lasting facts kept                 2 of 2",
        "Noise filed                        0 of 2",
        "Untrue claims filed as fact        0 of 4",
        "  taken back at once               0 of 2",
        "Corrections won                    2 of 2",
        "  arriving out of order            1 of 1",
        "  not won, but marked as earlier   0 of 2",
        "Look-alikes left alone             2 of 2",
        "Tasks right                        4 of 4",
        "  open                             2 of 2",
        "  done, and ticked                 2 of 2",
        "  done, neither ticked nor open    0 of 2",
        "",
    ]
    assert size.startswith("Size 0.") and size.endswith("words on pages, of 138 said")
    assert spent.startswith(f"{len(model.requests)} calls, $0.0")


@pytest.mark.parametrize(
    ("respond", "expected"),
    [
        pytest.param(file_each_sentence(), (2, 2, 4, 0, 2, 0), id="files every sentence"),
        pytest.param({"left_out": "All of it."}, (0, 0, 0, 0, 0, 0), id="files nothing"),
        pytest.param(pupil(replaces={NEW: OLD}), (2, 0, 0, 1, 2, 4), id="misses late ones"),
        pytest.param(pupil(replaces={NEW: LOOK_ALIKE}), (2, 0, 0, 0, 1, 4), id="replaces the look-alike"),
        pytest.param(pupil(closes=False), (2, 0, 0, 2, 2, 2), id="never ticks"),
    ],
)
def test_each_bad_habit_costs_its_marks(model, run, respond, expected):
    model.respond = respond
    assert totals(run("--yes", "--json")) == expected


def test_a_miss_is_explained(model, run):
    model.respond = pupil(replaces={})
    explained = run("--yes", "--explain", "--projects", "1").stdout
    assert "Correction out of order (" in explained
    assert explained.endswith(f"): {OLD} → {NEW}\n  On a page: {NEW}\n  On a page: {OLD}\n")


def test_a_model_that_returns_no_plan_is_scored_and_named(model, run):
    model.respond = Say("Gladly!")
    result = run("--yes", "--json")
    assert (result.exit_code, totals(result)) == (0, (0, 0, 0, 0, 0, 0))
    assert "6 of the conversations could not be filed: The model did not answer with a plan" in result.stderr


def test_the_local_librarian_is_free_so_nothing_is_asked():
    result = CliRunner().invoke(score, ["--projects", "1", "--explain"], catch_exceptions=False)
    assert (result.exit_code, result.stderr) == (0, "")
    assert "0 calls, $0.00" in result.stdout


def test_nothing_is_sent_until_the_cost_is_agreed(model, run, monkeypatch):
    with pytest.raises(InvalidInputError, match="Add --yes"):
        run()
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda _: True, raising=False)
    declined = run(input="n\n")
    assert declined.exit_code == 1
    assert "6 conversations to anthropic:claude-sonnet-5-6, for about $0." in declined.stderr
    assert not model.requests


def test_it_stops_at_the_cap_and_scores_only_what_was_filed(model, run, monkeypatch):
    monkeypatch.setenv("WIKIFOLD_DAILY_BUDGET", "0.001")
    model.respond = pupil()
    result = run("--yes", "--json")
    assert (result.exit_code, len(model.requests)) == (1, 1)
    assert json.loads(result.stdout)["facts_kept"] == {"count": 1, "of": 1}
    assert "Only 1 of 6 conversations are scored. It reached the cap" in result.stderr


def test_a_passing_fault_is_waited_out_and_a_refused_key_is_no_score(model, run):
    model.script, model.respond = [Refuse(529)], Refuse(401)
    with pytest.raises(SetupError, match="refused the API key"):
        run("--yes")
    assert len(model.requests) == 2
