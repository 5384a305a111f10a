"""API nodes and workers in processes of their own, each with its own home, on one database and one Temporal server."""

import asyncio
import contextlib
import subprocess
import time
from pathlib import Path

from tests.support.environment import clean_environment
from tests.support.processes import free_port, is_listening
from tests.support.service import Service
from wikifold.base.settings import Settings
from wikifold.server.temporal_server import find_temporal

NAMESPACE = "wikis"


class Temporal:
    """A server that Wikifold did not start, with a namespace of its own. Enter it outside of any event loop."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.environment = {"WIKIFOLD_TEMPORAL_ADDRESS": self.address, "WIKIFOLD_TEMPORAL_NAMESPACE": NAMESPACE}

    def __enter__(self):
        return self.start()

    def start(self):
        program = asyncio.run(find_temporal(Settings.from_environment().cache))
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [
                    *(program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(self.port)),
                    *("--namespace", NAMESPACE, "--log-level", "error"),
                    *("--db-filename", self.folder / "state.db", "--sqlite-pragma", "journal_mode=WAL"),
                    *("--dynamic-config-value", "history.transferProcessorMaxPollRPS=1000"),
                ],
                env=clean_environment(),
                stdout=log,
                stderr=log,
            )
        while self.process.poll() is None:
            if is_listening(self.port):
                return self
            time.sleep(0.05)
        raise AssertionError(f"Temporal did not start:\n{(self.folder / 'log').read_text()}")

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


class Cluster(contextlib.ExitStack):
    """`with Cluster(folder, **environment) as cluster: apis, workers = cluster.start(apis=2, workers=3)`."""

    def __init__(self, folder, **environment):
        super().__init__()
        self.folder, self.environment = Path(folder), environment
        self.nodes = []

    def start(self, apis=0, workers=0, home=None, **environment):
        """All at the same moment."""
        started = []
        for role in [("serve", "--no-worker")] * apis + [("worker",)] * workers:
            own_home = self.folder / f"{'api' if 'serve' in role else 'worker'}-{len(self.nodes)}"
            node = Service(home or own_home, role=role, **self.environment | environment).launch()
            self.callback(node.kill)
            self.nodes.append(node)
            started.append(node)
        for node in started:
            node.wait_until_up()
        return started[:apis], started[apis:]
