"""Each fault that the doctor names is brought about, and then looked for."""

import asyncio
import contextlib
import json
import shlex
import signal
import socket
import sqlite3
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.support.anthropic_stand_in import Refuse, Say
from tests.support.cluster import Cluster, Temporal
from tests.support.desk import Desk
from tests.support.environment import clean_environment
from tests.support.service import WIKIFOLD, eventually
from wikifold.base.settings import DEFAULT_CLAUDE
from wikifold.cli import service
from wikifold.features.health import filing
from wikifold.store.database import Database


class Report(dict):
    """Checks by name."""

    def says(self, name, state, words):
        check = self[name]
        assert (check["state"], words in f"{check['detail']} {check['mend']}") == (state, True), check
        assert check["mend"] or state == "ok"


@pytest.fixture
def doctor(tmp_path):
    def run(**environment):
        filing._setup_problem.cache_clear()
        environment = {"WIKIFOLD_HOME": str(tmp_path / "home"), **environment}
        result = CliRunner().invoke(service.doctor, ["--json"], env=environment)
        assert result.stdout, result.exception
        report = json.loads(result.stdout)
        assert result.exit_code == (report["state"] == "fail")
        return Report({check["name"]: check for check in report["checks"]})

    return run


@pytest.fixture
def closed_address():
    """A port of our own that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def own_temporal(tmp_path):
    with Temporal(tmp_path / "temporal") as running:
        yield running


def test_before_the_first_start_only_the_service_is_missing_and_nothing_is_made(tmp_path):
    environment = clean_environment(WIKIFOLD_HOME=str(tmp_path / "home"))
    result = subprocess.run([*WIKIFOLD, "doctor"], env=environment, capture_output=True, text=True)
    assert [line.split()[1] for line in result.stdout.splitlines() if line.startswith("FAIL")] == ["service"]
    assert (result.returncode, result.stderr.count("\n"), "wikifold serve" in result.stderr) == (1, 1, True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("environment", "name", "state", "words"),
    [
        ({"WIKIFOLD_DAILY_BUDGET": "five"}, "settings", "fail", "WIKIFOLD_DAILY_BUDGET must be a number"),
        ({"WIKIFOLD_DATABASE_URI": "x"}, "settings", "warn", "Did you mean WIKIFOLD_DATABASE_URL?"),
        ({"WIKIFOLD_PUBLIC_URL": "wiki.example.org"}, "settings", "fail", "not a web address"),
        ({"WIKIFOLD_METRICS_TOKEN": "secret"}, "settings", "warn", "easy to guess"),
        ({"WIKIFOLD_DATABASE_URL": "mysql://me:hunter2@db/x"}, "database", "fail", "malformed"),
        ({"WIKIFOLD_DATABASE_URL": "postgresql://me:hun/ter2@db:hunter2/x"}, "database", "fail", "malformed"),
        ({"WIKIFOLD_MODEL": DEFAULT_CLAUDE}, "model", "fail", "ANTHROPIC_API_KEY"),
        ({"WIKIFOLD_MODEL": "nonsense:model"}, "model", "fail", "nonsense"),
        ({"WIKIFOLD_EMBEDDING_MODEL": "no/such"}, "index", "warn", "no embedding model no/such"),
        ({"WIKIFOLD_HOME": __file__}, "home", "fail", "is a file"),
        ({"WIKIFOLD_CACHE": f"{__file__}/cache"}, "cache", "fail", "is a file"),
    ],
)
def test_bad_settings(doctor, environment, name, state, words):
    report = doctor(**environment)
    report.says(name, state, words)
    assert "hunter2" not in json.dumps(report)


def test_traces_without_their_extra(doctor, monkeypatch, closed_address):
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk", None)
    doctor(OTEL_EXPORTER_OTLP_ENDPOINT=f"http://{closed_address}").says("settings", "warn", "otel")


def test_a_home_that_others_can_read(doctor, prepared_home):
    (prepared_home / "wikifold.db").chmod(0o644)
    prepared_home.chmod(0o755)
    doctor().says("home", "warn", "can read wikifold.db")
    prepared_home.chmod(0o700)
    doctor().says("home", "ok", "")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("size=1m,ro", {"disk": "fail", "home": "fail"}),
        ("size=500m", {"disk": "warn", "home": "ok"}),
    ],
)
def test_a_disk_that_is_full_low_or_read_only(tmp_path, options, expected):
    """On a small file system in a mount namespace of its own."""
    mount = shlex.join(["mount", "-t", "tmpfs", "-o", options, "none", str(tmp_path)])
    if subprocess.run(f"unshare -rm {mount}", shell=True, capture_output=True).returncode:
        pytest.skip("this system gives no mount namespaces")
    command = ["unshare", "-rm", "sh", "-c", f"{mount} && {shlex.join(WIKIFOLD)} doctor --json"]
    result = subprocess.run(command, env=clean_environment(WIKIFOLD_HOME=str(tmp_path / "home")), capture_output=True)
    states = {check["name"]: check["state"] for check in json.loads(result.stdout)["checks"]}
    assert states.items() >= expected.items()


def test_a_database_that_is_old_new_or_damaged(doctor, tmp_path):
    path = tmp_path / "home" / "wikifold.db"
    path.parent.mkdir()
    with contextlib.closing(Database(f"sqlite:///{path}")) as database:
        database.migrate("0007")
        doctor().says("database", "ok", "next start brings its tables up to date")
        database.migrate()
    doctor().says("database", "ok", "SQLite 3")
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    doctor().says("database", "fail", "newer Wikifold")
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '0003'")
    doctor().says("database", "fail", "unreleased Wikifold")
    with path.open("r+b") as file:
        file.seek(-8192, 2)
        file.write(b"\xff" * 8192)
    doctor().says("database", "fail", "is damaged")
    path.write_text("Not a database at all. " * 50)
    doctor().says("database", "fail", "wikifold restore")
    path.unlink()
    path.mkdir()
    doctor().says("database", "fail", "can't be opened")


def test_postgres_that_is_away_or_refuses(doctor, postgres, new_postgres_url, closed_address):
    url = new_postgres_url()
    doctor(WIKIFOLD_DATABASE_URL=url).says("database", "ok", "PostgreSQL")
    doctor(WIKIFOLD_DATABASE_URL=url + "x").says("database", "fail", "does not exist")
    for wrong, words in ((f"127.0.0.1:{postgres.port}", "password authentication"), (closed_address, "refused")):
        report = doctor(WIKIFOLD_DATABASE_URL=f"postgresql://wikifold:hunter2@{wrong}/x")
        report.says("database", "fail", words)
        assert "hunter2" not in json.dumps(report)


@pytest.mark.parametrize(
    ("answer", "name", "state", "words"),
    [
        (Refuse(401), "model", "fail", "refuses the API key"),
        (Refuse(402), "model", "fail", "out of credit"),
        (Refuse(404, "model: claude-sonnet-5-6"), "model", "fail", "no such model"),
        (Refuse(400, "The schema is not supported."), "model", "fail", "typed plan"),
        (Refuse(429), "model", "warn", "limiting our rate"),
        (Refuse(529), "model", "warn", "not answering"),
        (Say("No plan."), "filing", "warn", "1 could not be filed"),
    ],
)
async def test_what_stopped_filing_is_found_while_the_service_is_down(doctor, desk, model, answer, name, state, words):
    model.respond = answer
    await desk.say("We deploy on Tuesdays.")
    await desk.round()
    (await asyncio.to_thread(doctor)).says(name, state, words)


async def test_a_budget_that_is_used_up_and_a_worker_without_its_model(doctor, open_services, model):
    desk = await Desk(open_services(model=DEFAULT_CLAUDE, daily_budget=0)).open()
    await desk.file("We deploy on Tuesdays.")
    (await asyncio.to_thread(doctor)).says("model", "warn", "WIKIFOLD_DAILY_BUDGET")
    desk = await Desk(open_services(model="nonsense:model")).open("Other")
    await desk.file("We deploy on Tuesdays.")
    (await asyncio.to_thread(doctor)).says("model", "fail", "A worker can't use the model")


async def test_a_service_and_its_temporal_in_each_state(doctor, tmp_path, own_temporal, closed_address, monkeypatch):
    shared = {**own_temporal.environment, "WIKIFOLD_DATABASE_URL": f"sqlite:///{tmp_path}/shared.db"}
    with Cluster(tmp_path, **shared, WIKIFOLD_EMBEDDING_MODEL="no/such") as cluster:
        (api,), _ = cluster.start(apis=1)

        async def examined(**environment):
            return await asyncio.to_thread(doctor, **shared | {"WIKIFOLD_HOME": str(api.home)} | environment)

        report = await eventually(
            examined, lambda it: (it["temporal"]["state"], it["index"]["state"]) == ("fail", "warn")
        )
        report.says("temporal", "fail", "wikifold worker")
        report.says("index", "warn", "keyword only")
        cluster.start(workers=1)
        await eventually(examined, lambda it: it["temporal"]["state"] == "ok")

        (await examined(WIKIFOLD_TOKEN="wf_wrong")).says("service", "fail", "refuses the token")
        with api.http() as http:
            limited = http.post("/api/v1/tokens", json={"name": "Reader", "access": "read"}).json()["token"]
        report = await examined(WIKIFOLD_URL=api.url, WIKIFOLD_TOKEN=limited)
        report.says("service", "warn", "administrator")
        assert "home" not in report

        api.process.send_signal(signal.SIGSTOP)
        with monkeypatch.context() as hasty:
            hasty.setattr(service, "_TIMEOUT_SECONDS", 0.3)
            report = await examined()
        report.says("service", "fail", "does not answer")
        report.says("temporal", "ok", "a worker is taking tasks")
        api.process.send_signal(signal.SIGCONT)

        stopped = {"WIKIFOLD_HOME": str(tmp_path / "stopped")}
        for wrong, words in (
            ({"WIKIFOLD_TEMPORAL_NAMESPACE": "other"}, "no namespace 'other'"),
            ({"WIKIFOLD_TEMPORAL_ADDRESS": closed_address}, "does not answer"),
            ({"WIKIFOLD_TEMPORAL_TLS_CA": __file__ + ".pem"}, "can't be read"),
        ):
            (await examined(**stopped, **wrong)).says("temporal", "fail", words)

        own_temporal.process.kill()
        report = await examined()
        report.says("service", "ok", "answers")
        report.says("temporal", "fail", "Transcripts are accepted, and wait")
