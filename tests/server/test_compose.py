"""The compose files as Compose reads them, and their topology run as processes. docs/docker.md says what that shows."""

import asyncio
import contextlib
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import anthropic
import psycopg
import pytest
import uvicorn
import yaml

from scripts.check_wheel import ROOT
from tests.support.conda import from_conda_forge
from tests.support.environment import clean_environment
from tests.support.postgres import Postgres, find_postgres
from tests.support.processes import free_port
from tests.support.service import Service
from wikifold.base.settings import Settings
from wikifold.cli.main import unset_blank_variables
from wikifold.server.temporal_server import find_temporal

PASSWORDS = {
    "POSTGRES_PASSWORD": "for-the-superuser",
    "APP_DATABASE_PASSWORD": "it's@awk/ward:%41",
    "TEMPORAL_DATABASE_PASSWORD": "for-temporal",
}
# Where things are kept, and which service the commands talk to. The host's values would be wrong in a container.
SET_BY_THE_LAYOUT = re.compile(r"WIKIFOLD_(HOME|CACHE|BACKUP_DIR|URL|TOKEN|DATABASE_URL|TEMPORAL_\w+)")
SECOND_TALK = ROOT / "examples/02-payments-provider.json"


def compose_config(file="docker-compose.yml", **variables):
    """With .env.example as its .env. Reading a file needs no Docker engine."""
    programs = from_conda_forge("docker-compose", Settings.from_environment().cache / "test-tools" / "compose")
    command = [programs / "docker-compose", "-f", file, "--env-file", ".env.example"]
    return subprocess.run(
        [*command, "config", "--format", "json"], cwd=ROOT, env=variables, capture_output=True, text=True
    )


def services_of(result):
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["services"]


@pytest.mark.parametrize("missing", PASSWORDS)
def test_no_password_has_a_default(missing):
    result = compose_config(**{name: value for name, value in PASSWORDS.items() if name != missing})
    assert result.returncode != 0
    assert missing in result.stderr


@pytest.mark.parametrize("file", ["docker-compose.yml", "docker-compose.single.yml"])
def test_images_are_pinned_ports_are_on_loopback_and_what_lasts_is_checked(file):
    for name, service in services_of(compose_config(file, **PASSWORDS)).items():
        assert "build" in service or re.search(r":\d+\.\d+", service["image"]), name
        assert {port["host_ip"] for port in service.get("ports", [])} <= {"127.0.0.1"}, name
        assert ("restart" in service) == ("healthcheck" in service), name
        assert all(Path(one["source"]).is_file() for one in service.get("volumes", []) if one["type"] == "bind"), name
        if "build" in service:
            settings = {variable for variable in service["environment"] if variable.startswith("WIKIFOLD_")}
            assert settings <= {f"WIKIFOLD_{setting.upper()}" for setting in Settings.__dataclass_fields__}
            assert PASSWORDS["POSTGRES_PASSWORD"] not in service["environment"].values()


@pytest.mark.parametrize("file", ["docker-compose.yml", "docker-compose.single.yml"])
def test_every_variable_that_the_docs_name_reaches_the_service(file):
    # The other wikis' variables are in coming-from.md, and the tests' own in the last two.
    skipped = {"coming-from.md", "contributing.md", "benchmarks.md"}
    docs = [path for path in [*ROOT.glob("docs/*.md"), ROOT / ".env.example"] if path.name not in skipped]
    text = "".join(path.read_text(encoding="utf-8") for path in docs)
    named = set(re.findall(r"\b(?:(?:WIKIFOLD|OTEL|FORWARDED)_[A-Z_]*[A-Z]|[A-Z]+_(?:API_KEY|BASE_URL)|TZ)\b", text))
    wanted = {name: f"my {name}" for name in named if not SET_BY_THE_LAYOUT.fullmatch(name)}
    assert {"OLLAMA_BASE_URL", "FORWARDED_ALLOW_IPS", "WIKIFOLD_DRAIN_SECONDS"} <= wanted.keys()
    for service in services_of(compose_config(file, **PASSWORDS, **wanted)).values():
        if "build" in service:
            assert {name: service["environment"].get(name) for name in wanted} == wanted


def test_a_service_whose_variables_are_all_blank_files_as_if_they_were_unset(tmp_path):
    passed = services_of(compose_config("docker-compose.single.yml"))["wikifold"]["environment"]
    with Service(tmp_path / "home", **dict.fromkeys(passed, "")) as service:
        added = service.cli("add", SECOND_TALK, "--wiki", "Notes", "--wait")
        assert (added.returncode, service.places["librarian"]) == (0, "local")
        assert service.cli("dream-schedule", "--wiki", "Notes").returncode == 0
    assert "Traceback" not in service.log.read_text()


def test_a_blank_address_leaves_a_library_its_default(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "")
    monkeypatch.setenv("FORWARDED_ALLOW_IPS", "")
    unset_blank_variables()
    assert anthropic.Anthropic(api_key="unused").base_url.host == "api.anthropic.com"
    assert "127.0.0.1" in uvicorn.Config(None, log_config=None).forwarded_allow_ips


def test_the_image_has_the_extras_that_its_settings_need():
    steps = re.findall(r"^RUN uv sync .*", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    assert steps and all("--all-extras" in step for step in steps)


class Containers(contextlib.ExitStack):
    """Runs a service's command with its environment. Only host names, ports and folders are replaced by local ones."""

    def __init__(self, folder, services, hosts):
        super().__init__()
        self.folder, self.services, self.hosts = folder, services, hosts
        self.programs = [
            Path(sys.executable).parent,
            asyncio.run(find_temporal(Settings.from_environment().cache)).parent,
        ]
        self.image = dict(re.findall(r"(WIKIFOLD_\w+)=(\S+)", (ROOT / "Dockerfile").read_text()))

    def start(self, name, replica=0, ports=None):
        service = self.services[name]
        mounts = {
            one["target"]: one["source"] if one["type"] == "bind" else str(self.folder / one["source"])
            for one in service.get("volumes", [])
        }
        local = {"/data/home": str(self.folder / f"{name}-{replica}"), **mounts, **self.hosts, **(ports or {})}
        local |= {"/data/cache": str(Settings.from_environment().cache), "0.0.0.0": "127.0.0.1"}
        pattern = re.compile("|".join(map(re.escape, local)))

        def localised(texts):
            return [pattern.sub(lambda match: local[match[0]], text) for text in texts]

        variables = {k: v for k, v in (self.image | service["environment"]).items() if v is not None}
        environment = clean_environment(**dict(zip(variables, localised(variables.values()), strict=True)))
        environment["PATH"] = os.pathsep.join([*map(str, self.programs), os.environ["PATH"]])
        log = self.folder / f"{name}-{replica}.log"
        with log.open("w") as output:
            process = subprocess.Popen(localised(service["command"]), env=environment, stdout=output, stderr=output)
        self.callback(process.wait)
        self.callback(process.kill)
        process.log, process.check = log, localised(service.get("healthcheck", {}).get("test", []))[1:]
        process.run = lambda *command: subprocess.run(command, env=environment, capture_output=True, text=True)
        return process


def wait_until(container, check):
    """Seldom, since each look starts a process."""
    deadline = time.monotonic() + 180
    while not check():
        assert (container.poll(), time.monotonic() < deadline) == (None, True), container.log.read_text()
        time.sleep(1)


def wait_until_healthy(container):
    wait_until(container, lambda: container.run(*container.check).returncode == 0)


def health_of(api):
    return json.loads(api.run("wikifold", "health", "--json").stdout)


def file_what_waits(api):
    assert api.run("wikifold", "resume", "--wiki", "Team").returncode == 0
    wait_until(api, lambda: health_of(api)["counts"]["transcripts"] == {"ingested": 2})


@pytest.mark.slow
def test_the_topology_runs_as_processes(tmp_path, model):
    temporal_port, api_port = free_port(), free_port()
    with Postgres() as postgres:
        services = services_of(compose_config(**PASSWORDS, **model.environment, API_HOST_PORT=str(api_port)))

        postgres.run("DROP ROLE wikifold")
        (script,) = (one["source"] for one in services["postgres"]["volumes"] if "initdb.d" in one["target"])
        psql = [find_postgres() / "psql", "-q", "-v", "ON_ERROR_STOP=1", "-f", script]
        subprocess.run(
            [*psql, postgres.url("postgres", "postgres")], env=services["postgres"]["environment"], check=True
        )
        as_temporal = {"host": "127.0.0.1", "port": postgres.port, "user": "temporal"}
        as_temporal["password"] = services["temporal"]["environment"]["POSTGRES_PWD"]
        with psycopg.connect(dbname="temporal_visibility", **as_temporal) as connection:
            connection.execute("CREATE EXTENSION btree_gin")  # as Temporal's schema does
        with pytest.raises(psycopg.OperationalError, match="permission denied"):
            psycopg.connect(dbname="wikifold", **as_temporal)

        # The development server stands in for the production one, with the same dynamic configuration.
        dynamic = yaml.safe_load(Path(services["temporal"]["volumes"][0]["source"]).read_text())
        services["temporal"]["command"] = [
            *("temporal", "server", "start-dev", "--headless", "--ip", "0.0.0.0", "--port", str(temporal_port)),
            *(f"--dynamic-config-value={key}={json.dumps(values[0]['value'])}" for key, values in dynamic.items()),
        ]
        hosts = {"postgres:5432": f"127.0.0.1:{postgres.port}", "temporal:7233": f"127.0.0.1:{temporal_port}"}
        with Containers(tmp_path, services, hosts) as containers:
            containers.start("temporal")
            assert [containers.start("temporal-namespace").wait() for _ in range(2)] == [0, 0]
            api = containers.start("api", ports={"8764": str(api_port)})
            replicas = range(services["worker"]["deploy"]["replicas"])
            nodes = [api, *(containers.start("worker", number, {"8765": str(free_port())}) for number in replicas)]
            for node in nodes:
                wait_until_healthy(node)

            added = api.run("wikifold", "add", ROOT / "examples/01-deploying.json", "--wiki", "Team", "--wait")
            assert added.returncode == 0, added.stderr
            health = health_of(api)
            assert (health["state"], health["workers"]) == ("ok", len(replicas)), health["checks"]
            assert (health["counts"]["transcripts"], health["counts"]["model_calls"] > 0) == ({"ingested": 1}, True)
            assert api.run("wikifold", "open", "--print").stdout.startswith(f"http://127.0.0.1:{api_port}/sign-in")

            assert api.run("wikifold", "pause", "--wiki", "Team").returncode == 0
            assert api.run("wikifold", "add", SECOND_TALK, "--wiki", "Team").returncode == 0
            assert api.run("wikifold", "backup").returncode == 0
            file_what_waits(api)

            for node in nodes:
                node.terminate()
            assert [node.wait() for node in nodes] == [0] * len(nodes)
            assert "sign-in?" not in api.log.read_text()

            restored = api.run("wikifold", "restore", "--yes")
            assert "1 waiting transcript" in restored.stdout, restored.stderr
            api = containers.start("api", ports={"8764": str(api_port)})
            for node in (api, containers.start("worker", 0, {"8765": str(free_port())})):
                wait_until_healthy(node)
            file_what_waits(api)
