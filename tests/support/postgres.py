"""A real PostgreSQL server for tests and benchmarks: the system's, or else conda-forge's."""

import contextlib
import itertools
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg

from tests.support.conda import from_conda_forge
from tests.support.processes import free_port
from wikifold.base.settings import Settings

_OLDEST = 15  # for initdb's ICU options
_AS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
# The server refuses to run as root.
_UNPRIVILEGED = {"user": "nobody", "group": 65534, "extra_groups": []} if _AS_ROOT else {}
_HASTY = {"fsync": "off", "full_page_writes": "off", "shared_buffers": "64MB", "autovacuum": "off"}


def find_postgres():
    """The folder of its programs."""
    on_path = [Path(found).resolve()] if (found := shutil.which("postgres")) else []
    for program in [*on_path, *sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"), reverse=True)]:
        version = subprocess.check_output([program, "--version"], text=True).split()[2]
        if int(version.partition(".")[0]) >= _OLDEST:
            return program.parent
    # Only root can enter root's own cache.
    cache = Path("/var/cache/wikifold") if _AS_ROOT else Settings.from_environment().cache
    return from_conda_forge("postgresql", cache / "postgres")


class Postgres:
    """`with Postgres() as server: url = server.create_database()`.

    As in production, Wikifold's role is no superuser, and the locale doesn't sort by code point.
    """

    def __init__(self, *, durable=False, under=None):
        self._programs, self._under = find_postgres(), under
        self._options = {} if durable else _HASTY
        self._password = secrets.token_hex(8)
        self._numbers = itertools.count(1)
        self.port = free_port()
        self.process = None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="wikifold-postgres-", dir=self._under))
        (self.folder / "password").write_text(self._password)
        if _AS_ROOT:
            shutil.chown(self.folder, "nobody")
        subprocess.run(
            [
                *(self._programs / "initdb", "data", "--no-sync", "--encoding=UTF8", "--locale=C"),
                *("--locale-provider=icu", "--icu-locale=en-US"),
                *("--username=postgres", "--pwfile=password", "--auth=scram-sha-256"),
            ],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            check=True,
            **_UNPRIVILEGED,
        )
        self.start()
        self.run(f"CREATE ROLE wikifold LOGIN PASSWORD '{self._password}'")
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.folder)

    def start(self):
        options = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": "", **self._options}
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [self._programs / "postgres", "-D", "data", *(f"--{name}={value}" for name, value in options.items())],
                cwd=self.folder,
                stdout=log,
                stderr=log,
                **_UNPRIVILEGED,
            )
        while self.process.poll() is None:
            with contextlib.suppress(psycopg.OperationalError):
                return self.run("SELECT 1")
            time.sleep(0.02)
        raise AssertionError(f"PostgreSQL did not start:\n{(self.folder / 'log').read_text()}")

    def stop(self, how=signal.SIGINT):
        """SIGINT is its fast shutdown, and SIGQUIT as good as a crash."""
        self.process.send_signal(how)
        self.process.wait()

    @contextlib.contextmanager
    def crashed(self):
        self.stop(signal.SIGQUIT)
        try:
            yield
        finally:
            self.start()

    def url(self, name, user="wikifold"):
        return f"postgresql://{user}:{self._password}@127.0.0.1:{self.port}/{name}"

    def run(self, statement, database="postgres"):
        """As the superuser. `database` is a name or a URL."""
        with psycopg.connect(self.url(_name(database), "postgres"), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def create_database(self, like="template0", options=""):
        """The URL of an empty database, or of a copy of another."""
        name = f"wikifold_{next(self._numbers)}"
        self.run(f"CREATE DATABASE {name} OWNER wikifold TEMPLATE {_name(like)} {options}")
        return self.url(name)

    def drop_database(self, url):
        self.run(f"DROP DATABASE {_name(url)} WITH (FORCE)")


def _name(url):
    return url.rpartition("/")[2]


if __name__ == "__main__":
    find_postgres()
