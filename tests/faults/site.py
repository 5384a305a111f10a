"""The processes under test, and the means to hurt them. Only processes that were started here are ever signalled."""

import contextlib
import secrets
import shutil
import socket
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import psutil

from tests.faults.disk import Disk
from tests.faults.model import Model
from tests.support.cluster import Temporal
from tests.support.postgres import Postgres
from tests.support.service import Service

# `single` is plain `wikifold serve`. The others have an API node, a worker and a Temporal server apart.
# `cluster` is `postgres` with a second worker, which is never struck and so takes over from the first.
LAYOUTS = ("single", "sqlite", "postgres", "cluster")

_LAUNCHER = Path(__file__).with_name("launcher.py")


class Site(contextlib.ExitStack):
    """Everything that it stores lies on `disk`. The logs don't, and are in `logs`."""

    def __init__(self, layout, logs, *, bug="none", mount=True):
        super().__init__()
        self.layout, self.logs = layout, Path(logs)
        self._command, self._mount = [sys.executable, "-P", _LAUNCHER, bug], mount
        self.postgres = self.temporal = None
        self.nodes = []

    def __enter__(self):
        with contextlib.ExitStack() as starting:
            starting.push(self)
            self._start()
            starting.pop_all()
        return self

    def _start(self):
        self.disk = self.enter_context(Disk(mount=self._mount))
        self.model = self.enter_context(Model())
        self._environment = {"WIKIFOLD_DAILY_BUDGET": "inf", **self.model.environment}
        if self.layout in ("postgres", "cluster"):
            self.postgres = Postgres(durable=True)
            self.postgres.port = _lasting_port()
            with mock.patch.object(tempfile, "tempdir", str(self.disk.folder)):
                self.enter_context(self.postgres)
            self._environment["WIKIFOLD_DATABASE_URL"] = self.postgres.create_database()
        if self.layout == "single":
            self.api = self.worker = self._launch("service", "home", "serve")
        else:
            with mock.patch("tests.support.cluster.free_port", _lasting_port):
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
        node.log, node.port = self.logs / f"{name}.log", _lasting_port()
        node.launch()
        self.callback(self._end, node)
        self.nodes.append(node)
        return node

    def processes(self):
        servers = [server for server in (*self.nodes, self.temporal, self.postgres) if server]
        return [process for server in servers for process in _family(server)]

    def kill(self, server, *, children=True):
        """`kill -9`."""
        family = _family(server)
        if not children:
            self.callback(_kill, family[1:])  # in case the next start doesn't
        _kill(family if children else family[:1])
        server.process.wait()
        if server.process.stdout:
            server.process.stdout.close()

    def kill_temporal(self, *, and_its_state=False):
        if self.temporal:
            self.kill(self.temporal)
        else:
            while not (children := _family(self.api)[1:]):
                time.sleep(0.05)
            _kill(children)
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
            self.temporal.__enter__()
        for node in [node.launch() for node in self.nodes if node.process.poll() is not None]:
            node.wait_until_up()

    def _end(self, node):
        if node.process.poll() is None:
            self.kill(node)
        node.process.stdout.close()


def _lasting_port():
    """Below those that the system hands out, or a connection might take it while its server is down."""
    while True:
        port = 20_000 + secrets.randbelow(12_000)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def _family(server):
    """A process id is safe to use for as long as we have not waited for it."""
    if server.process.poll() is not None:
        return []
    own = psutil.Process(server.process.pid)
    return [own, *own.children(recursive=True)]


def _kill(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):  # psutil knows if the id has since gone to another
            process.kill()
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.01)
