"""The processes under test, and the means to hurt them."""

import contextlib
import shutil
import sys
import time
from pathlib import Path

from tests.faults.disk import Disk
from tests.faults.model import Model
from tests.support.cluster import Temporal
from tests.support.postgres import Postgres
from tests.support.processes import family, free_port, kill
from tests.support.service import Service

# `single` is plain `wikifold serve`. The others have an API node, a worker and a Temporal server apart.
# `cluster` is `postgres` with a second worker, which is never struck and so takes over from the first.
LAYOUTS = ("single", "sqlite", "postgres", "cluster")

_LAUNCHER = Path(__file__).with_name("launcher.py")


class Site(contextlib.ExitStack):
    """Everything that it stores lies on `disk`. The logs don't, and are in `logs`."""

    def __init__(self, layout, logs, *, bug="none"):
        super().__init__()
        self.layout, self.logs = layout, Path(logs)
        self._command = [sys.executable, "-P", _LAUNCHER, bug]
        self.postgres = self.temporal = None
        self.nodes = []

    def __enter__(self):
        with contextlib.ExitStack() as starting:
            starting.push(self)
            self._start()
            starting.pop_all()
        return self

    def _start(self):
        self.disk = self.enter_context(Disk())
        self.model = self.enter_context(Model())
        self._environment = {"WIKIFOLD_DAILY_BUDGET": "inf", **self.model.environment}
        if self.layout in ("postgres", "cluster"):
            self.postgres = self.enter_context(Postgres(durable=True, under=self.disk.folder))
            self._environment["WIKIFOLD_DATABASE_URL"] = self.postgres.create_database()
        if self.layout == "single":
            self.api = self.worker = self._launch("service", "home", "serve")
        else:
            self.temporal = self.enter_context(Temporal(self.disk.folder / "temporal"))
            self._environment |= self.temporal.environment
            self.api = self._launch("api", "home", "serve", "--no-worker")
            self.worker = self._launch("worker", "worker" if self.postgres else "home", "worker")
        if self.layout == "cluster":
            self._launch("other-worker", "other-worker", "worker")
        for node in self.nodes:
            node.wait_until_up()

    def _launch(self, name, home, *role):
        node = Service(self.disk.folder / home, self._command, role, **self._environment)
        node.log, node.port = self.logs / f"{name}.log", free_port()
        node.launch()
        self.callback(node.kill)
        self.nodes.append(node)
        return node

    def processes(self):
        servers = [server for server in (*self.nodes, self.temporal, self.postgres) if server]
        return [process for server in servers for process in family(server.process)]

    def kill(self, server, *, children=True):
        """`kill -9`."""
        processes = family(server.process)
        if not children:
            self.callback(kill, processes[1:])  # in case the next start doesn't
        kill(processes if children else processes[:1])
        server.process.wait()
        if server.process.stdout:
            server.process.stdout.close()

    def kill_temporal(self, *, and_its_state=False):
        if self.temporal:
            self.kill(self.temporal)
        else:
            while not (children := self.api.processes()[1:]):
                time.sleep(0.05)
            kill(children)
        if and_its_state:
            shutil.rmtree(self.temporal.folder if self.temporal else self.api.home / "temporal", ignore_errors=True)

    def delete_indexes(self):
        for folder in [folder for node in self.nodes for folder in node.home.glob("index*/")]:
            shutil.rmtree(folder, ignore_errors=True)

    def restart_the_dead(self):
        """As a supervisor would."""
        if self.postgres and self.postgres.process.poll() is not None:
            self.postgres.start()
        if self.temporal and self.temporal.process.poll() is not None:
            self.temporal.start()
        for node in [node.launch() for node in self.nodes if node.process.poll() is not None]:
            node.wait_until_up()
