"""Setting up logs and traces for a process that keeps running."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig

from wikifold.base.settings import Settings
from wikifold.base.telemetry.logs import configure_logs
from wikifold.base.telemetry.tracing import sending_traces


@contextmanager
def configured_telemetry(settings: Settings, role: str) -> Iterator[None]:
    configure_logs(settings.log_format, settings.log_level, role)
    # Temporal's native core would write to the terminal itself, in a format of its own.
    logging_config = LoggingConfig(
        LoggingConfig.default.filter, LogForwardingConfig(logging.getLogger("temporalio.core"))
    )
    Runtime.set_default(Runtime(telemetry=TelemetryConfig(logging=logging_config)), error_if_already_set=False)
    with sending_traces(role):
        yield
