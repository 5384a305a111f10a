"""A node's one connection to Temporal: its address, namespace, TLS and API key, and how it is doing."""

import asyncio
import logging
import time
from datetime import UTC, timedelta
from pathlib import Path

from temporalio.api.enums.v1 import IndexedValueType, TaskQueueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest, DescribeTaskQueueRequest
from temporalio.client import Client, TLSConfig
from temporalio.service import RPCError, RPCStatusCode

from wikifold.base.clock import now
from wikifold.base.errors import SetupError
from wikifold.base.settings import Settings
from wikifold.server.temporal_server import LocalTemporal
from wikifold.services.context import TemporalStatus
from wikifold.workflows.librarian import SEARCH_ATTRIBUTES

RPC_TIMEOUT = timedelta(seconds=5)
TASK_TIMEOUT = timedelta(seconds=5)  # how long a killed worker's step is waited for

_ACCESS_DENIED = (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED)

logger = logging.getLogger(__name__)

_REPORT_AFTER_SECONDS = 15
_CHECK_SECONDS = 5
_FIRST_POLL_SECONDS = 2
# Temporal lists a worker for five minutes after its last poll, and a living one polls at least every minute.
_POLLED_WITHIN = timedelta(seconds=75)
_HEALTH_TIMEOUT = timedelta(seconds=3)


class UnreachableError(SetupError):
    """Temporal does not answer, which may be temporary."""


async def connect(settings: Settings, address: str = "") -> Client:
    """Try once to connect to Temporal. Raises a SetupError that names the cause.

    `address` is the local server's, which needs no credentials.
    """
    if not settings.temporal_address:
        settings = Settings(temporal_address=address)
    try:
        client = await Client.connect(
            settings.temporal_address,
            namespace=settings.temporal_namespace,
            api_key=settings.temporal_api_key or None,
            tls=read_tls(settings),
        )
    except (RuntimeError, ValueError) as error:
        raise _as_setup_error(settings, settings.temporal_address, error) from None
    await check_connection(settings, client)
    return client


async def check_connection(settings: Settings, client: Client) -> None:
    """Raise a SetupError unless the server answers, lets us in and has our namespace."""
    try:
        request = DescribeNamespaceRequest(namespace=client.namespace)
        await client.workflow_service.describe_namespace(request, timeout=RPC_TIMEOUT)
    except RPCError as error:
        raise _as_setup_error(settings, client.service_client.config.target_host, error) from None


async def prepare_search_attributes(client: Client, *, may_register: bool) -> bool:
    """Whether workflows may set our search attributes. On a server that isn't ours, its operator registers them."""
    types = {key.name: IndexedValueType.ValueType(key.indexed_value_type) for key in SEARCH_ATTRIBUTES}
    try:
        if may_register:
            request = AddSearchAttributesRequest(namespace=client.namespace, search_attributes=types)
            await client.operator_service.add_search_attributes(request, retry=True, timeout=RPC_TIMEOUT)
        else:
            # Listing the attributes takes an operator's rights, but anyone's query fails on an unknown or mistyped one.
            samples = (f"{key.name} = {'0' if key.value_type is int else repr('none')}" for key in SEARCH_ATTRIBUTES)
            await client.count_workflows(" AND ".join(samples), rpc_timeout=RPC_TIMEOUT)
    except RPCError as error:
        if may_register and error.status == RPCStatusCode.UNAVAILABLE:
            raise  # ours is being started again, and so will the worker be
        logger.info("Workflows can't be listed by wiki (%s). See docs/operating.md.", error.status.name)
        return False
    return True


async def count_workers(client: Client, task_queue: str) -> int | None:
    """Count the workers that poll a task queue, or return None if Temporal can't be reached."""
    if (workers := await _count_pollers(client, task_queue)) != 0:
        return workers
    await asyncio.sleep(_FIRST_POLL_SECONDS)  # one that has just connected may not have polled yet
    return await _count_pollers(client, task_queue)


async def _count_pollers(client: Client, task_queue: str) -> int | None:
    request = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=task_queue),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,  # a worker with no free slot still polls for these
    )
    try:
        response = await client.workflow_service.describe_task_queue(request, timeout=_HEALTH_TIMEOUT)
    except RPCError:
        return None
    since = now() - _POLLED_WITHIN
    return len({poller.identity for poller in response.pollers if poller.last_access_time.ToDatetime(UTC) > since})


def read_tls(settings: Settings) -> TLSConfig | bool:
    """The TLS configuration. A key or certificate turns TLS on, so a key is sent in clear only on request."""
    config = TLSConfig(
        server_root_ca_cert=_read_pem("CA", settings.temporal_tls_ca),
        client_cert=_read_pem("CERT", settings.temporal_tls_cert),
        client_private_key=_read_pem("KEY", settings.temporal_tls_key),
        domain=settings.temporal_tls_server_name or None,
    )
    if bool(config.client_cert) != bool(config.client_private_key):
        raise SetupError("Set both WIKIFOLD_TEMPORAL_TLS_CERT and WIKIFOLD_TEMPORAL_TLS_KEY, or neither.")
    implied = config != TLSConfig() or bool(settings.temporal_api_key)
    return config if (implied if settings.temporal_tls is None else settings.temporal_tls) else False


def _read_pem(name: str, path: Path | None) -> bytes | None:
    if path is None:
        return None
    try:
        content = path.read_bytes()
    except OSError as error:
        raise SetupError(f"WIKIFOLD_TEMPORAL_TLS_{name} names {path}, which can't be read: {error.strerror}.") from None
    if b"-----BEGIN " not in content:
        raise SetupError(f"WIKIFOLD_TEMPORAL_TLS_{name} names {path}, which is not a PEM file.")
    return content


def _as_setup_error(settings: Settings, address: str, error: Exception) -> SetupError:
    where = f"Temporal at {address}"
    status = error.status if isinstance(error, RPCError) else None
    message = str(error)  # until it is connected, the SDK gives the cause only as text
    if status == RPCStatusCode.NOT_FOUND:
        return SetupError(
            f"{where} has no namespace {settings.temporal_namespace!r}. Create it, or set WIKIFOLD_TEMPORAL_NAMESPACE."
        )
    if status in _ACCESS_DENIED or "Unauthenticated" in message or "PermissionDenied" in message:
        return SetupError(f"{where} refuses access. Check WIKIFOLD_TEMPORAL_API_KEY and WIKIFOLD_TEMPORAL_NAMESPACE.")
    if "InvalidCertificate" in message:
        return SetupError(
            f"{where} has a certificate that is not trusted. "
            "Check WIKIFOLD_TEMPORAL_TLS_CA and WIKIFOLD_TEMPORAL_TLS_SERVER_NAME."
        )
    return UnreachableError(f"{where} does not answer. Check its address, and the WIKIFOLD_TEMPORAL_TLS settings.")


class TemporalLink(TemporalStatus):
    def __init__(self, settings: Settings, local: LocalTemporal | None) -> None:
        self.ui_url = local.ui_url if local else settings.temporal_ui_url
        self._settings = settings
        self._local_address = local.address if local else ""
        self._client: Client | None = None
        self._connected = asyncio.Event()

    async def client(self) -> Client:
        """The client, once it has first connected. From then on it reconnects by itself."""
        await self._connected.wait()
        assert self._client
        return self._client

    async def count_workers(self, task_queue: str) -> int | None:
        return await count_workers(self._client, task_queue) if self._client else None

    async def run(self) -> None:
        """Connect, and then keep checking the connection until cancelled."""
        started = time.monotonic()
        while self._client is None:
            try:
                self._client = await connect(self._settings, self._local_address)
            except SetupError as error:
                waited = time.monotonic() - started
                # The local server may take long to download, and reports its own errors.
                should_report = waited > _REPORT_AFTER_SECONDS or not isinstance(error, UnreachableError)
                if should_report and not self._local_address:
                    self._report(error)
                await asyncio.sleep(min(max(waited / 10, 0.05), 2))
        self._connected.set()
        while True:
            try:
                await check_connection(self._settings, self._client)
                self.state = "running"
            except SetupError as error:
                self._report(error)
            await asyncio.sleep(_CHECK_SECONDS)

    def _report(self, error: SetupError) -> None:
        state = "unreachable" if isinstance(error, UnreachableError) else str(error)
        if state != self.state:
            self.state = state
            logger.warning("%s Transcripts are accepted, and wait.", error)
