"""Figures that are read when Prometheus asks."""

import shutil
from collections.abc import Iterator, Mapping

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError

from wikifold.core import Core
from wikifold.health.backlog import read_backlog
from wikifold.librarian.spending import spent_today


class NodeGauges(Collector):
    def __init__(self, core: Core) -> None:
        self._core = core

    def collect(self) -> Iterator[Metric]:
        core = self._core
        yield _gauge("temporal_up", "Whether this node reaches Temporal.", core.temporal.state == "running")
        yield _gauge("disk_free_bytes", "Free space where the home is.", shutil.disk_usage(core.settings.home).free)
        waiting = int(core.search.health()["passages_waiting"])
        yield _gauge("passages_waiting", "Passages on this node that wait for their vectors.", waiting)


class ServiceGauges(Collector):
    """From the database, so every API node gives the same figures: take their maximum, not their sum."""

    def __init__(self, core: Core) -> None:
        self._core = core

    def collect(self) -> Iterator[Metric]:
        try:
            with self._core.database.reading() as session:
                backlog, spent = read_backlog(session), spent_today(session)
        except SQLAlchemyError:
            return  # no figure is better than a false zero; `wikifold_ready` says why
        unfiled = {"pending": backlog.pending, "failed": backlog.failed}
        ages = {"live": backlog.live_seconds, "imported": backlog.imported_seconds}
        yield _gauges("backlog_transcripts", "Transcripts that are not filed.", "status", unfiled)
        yield _gauges("backlog_age_seconds", "How long the oldest transcript has waited.", "queue", ages)
        yield _gauges("wikis_held", "Wikis that are not filing.", "code", backlog.holds)
        yield _gauge("spent_today_dollars", "What models have cost since midnight UTC.", spent)
        yield _gauge("daily_budget_dollars", "The cap on that.", self._core.settings.daily_budget)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"wikifold_{name}", meaning, float(value))


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"wikifold_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
