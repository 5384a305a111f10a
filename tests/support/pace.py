"""Which tests are slow, and the order that ends a run soonest."""

import itertools
import os

import pytest

from wikifold.server.process import collect_less_often

# Fixtures that start a server. A test that uses one is slow without being marked.
_SERVERS = {"service", "sqlite_service", "postgres", "temporal", "existing_temporal", "browser"}


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: it starts a server of its own, or takes seconds")


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    items[:] = _slow_first(items, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
    for item in items:
        if _SERVERS.intersection(item.fixturenames):
            item.add_marker("slow")


def pytest_collection_finish():
    collect_less_often()


def _slow_first(items, workers):
    """Xdist gives each worker an equal stretch of the list, and the idle take from the ends of the others'.

    So each stretch begins with its share of the marked tests, a file's together, and no run ends waiting for one.
    """
    stretches = [[] for _ in range(workers)]
    slow = itertools.groupby((item for item in items if item.get_closest_marker("slow")), lambda item: item.path)
    for stretch, (_, of_a_file) in zip(itertools.cycle(stretches), slow):
        stretch += of_a_file
    others = (item for item in items if not item.get_closest_marker("slow"))
    ordered = []
    for number, stretch in enumerate(stretches):
        length = (len(items) - len(ordered)) // (workers - number)
        ordered += [*stretch, *itertools.islice(others, max(length - len(stretch), 0))]
    return ordered
