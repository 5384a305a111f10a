"""Two API nodes and two workers are used and misused once, and their metrics, logs and traces then examined."""

import asyncio
import gzip
import json
import logging
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx2
import pytest
from mcp.shared.exceptions import MCPError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.anthropic_stand_in import KEY, AnthropicStandIn, Refuse
from tests.support.cluster import Cluster
from tests.support.plans import file_each_sentence
from tests.support.service import ToolFailedError, eventually
from wikifold.base import telemetry
from wikifold.base.telemetry import log_exception

pytestmark = pytest.mark.slow

MARKER = "quokkaberry"
SCRAPER = "a-token-for-metrics-alone"
TRACE = "0af7651916cd43dd8448eb211c80319c"


class _Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.bodies.append(gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


def get(node, path, token=None, **headers):
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    return httpx2.get(node.url + path, headers=headers, trust_env=False, timeout=30)


def samples(*texts):
    """Added up, by name and the labels' values."""
    totals = Counter()
    for family in (family for text in texts for family in text_string_to_metric_families(text)):
        for sample in family.samples:
            totals[(sample.name.removeprefix("wikifold_"), *sample.labels.values())] += sample.value
    return totals


async def use(first, second, model):
    def talk(number):
        return [{"role": "user", "name": MARKER, "content": f"The {MARKER} number {number} ripens in June."}]

    async with first.mcp() as one, second.mcp() as other:
        for number, tools in enumerate((one, other, one, other)):
            await tools.create_wiki(name=f"{MARKER} {number}")
            await tools.add_transcript(wiki=f"{MARKER} {number}", messages=talk(number), title=MARKER)
        for number in range(4):
            await one.drained(f"{MARKER} {number}")
        await other.search(wiki=f"{MARKER} 0", query=MARKER)
        for mistake in (one.get_wiki(wiki=f"no {MARKER}"), getattr(one, MARKER)(), one.get_page(**{MARKER: MARKER})):
            with pytest.raises((ToolFailedError, MCPError)):
                await mistake
        model.respond = Refuse(401, f"No {MARKER} for you.")
        await one.add_transcript(wiki=f"{MARKER} 0", messages=talk(5))
        await eventually(lambda: one.get_wiki(wiki=f"{MARKER} 0"), lambda wiki: wiki["paused"])
    with first.http() as http:
        traced = {
            "traceparent": f"00-{TRACE}-b7ad6b7169203331-01",
            "tracestate": f"a={MARKER}",
            "baggage": f"a={MARKER}",
        }
        answered = http.get(f"/api/v1/wikis/{MARKER} 1/pages", headers=traced | {"User-Agent": MARKER})
        for path in (f"/{MARKER}", f"/search?q={MARKER}", f"/sign-in?code={MARKER}", f"/api/v1/pages/{MARKER}"):
            http.get(path)
        http.request("PROPFIND", "/api/v1/wikis")
        http.post(
            "/mcp", content=f'{{"jsonrpc": "2.0", "id": "{MARKER}", "method": "{MARKER}", "params": ["{MARKER}"]}}'
        )
        http.post("/mcp", content=f'{{"jsonrpc": "2.0", "id": "{MARKER}", "method": "{MARKER}"}}')
        limited = http.post("/api/v1/tokens", json={"name": MARKER, "access": "read"}).json()["token"]
    return answered.headers["X-Request-Id"], limited


@pytest.fixture(scope="module")
def seen(tmp_path_factory, postgres, existing_temporal):
    collector = ThreadingHTTPServer(("127.0.0.1", 0), _Collector)
    collector.bodies = []
    threading.Thread(target=collector.serve_forever, daemon=True).start()
    environment = {
        **existing_temporal.environment,
        "WIKIFOLD_DATABASE_URL": postgres.create_database(),
        "WIKIFOLD_LOG_FORMAT": "json",
        "WIKIFOLD_LOG_LEVEL": "debug",
        "WIKIFOLD_METRICS_TOKEN": SCRAPER,
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}",
        # The libraries' own tracing stays silent even when it is asked for.
        "FASTAPI_OTEL_AUTO_CONFIGURE": "true",
        "ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE": "content",
    }
    with (
        AnthropicStandIn(file_each_sentence(lambda _: MARKER)) as model,
        Cluster(tmp_path_factory.mktemp("observed"), **environment, **model.environment) as cluster,
    ):
        apis, workers = cluster.start(apis=2, workers=2)
        nodes, found = [*apis, *workers], SimpleNamespace(model=model)
        found.request_id, limited = asyncio.run(use(*apis, model))
        found.tokens = [limited, SCRAPER, KEY, *(api.token for api in apis)]
        found.metrics = [get(node, "/metrics", SCRAPER, Host="api:8764").text for node in nodes]
        tokens = {"none": None, "wrong": "wf_wrong", "limited": limited, "administrator": apis[0].token}
        found.scrapes = [
            {who: get(node, "/metrics", token).status_code for who, token in tokens.items()} for node in nodes
        ]
        found.scraper_elsewhere = get(apis[0], "/api/v1/wikis", SCRAPER).status_code
        found.ready = [get(node, "/readyz").status_code for node in nodes]
        with postgres.crashed():
            found.without_database = [
                (get(node, "/readyz").json(), get(node, "/healthz").status_code) for node in nodes
            ]
            found.metrics_without_database = get(apis[0], "/metrics", SCRAPER).text
        found.ready_again = [get(node, "/readyz").status_code for node in nodes]
        for node in nodes:
            node.process.terminate()
        for node in nodes:
            node.process.wait()
        found.logs = [node.log.read_text() for node in nodes]
    collector.shutdown()
    collector.server_close()
    found.traces = collector.bodies
    return found


def test_counters_add_up_over_the_nodes(seen):
    totals, answered = samples(*seen.metrics), [request.usage for request in seen.model.requests if request.usage]
    assert (totals["transcripts_filed_total",], totals["statements_filed_total",]) == (4, 4)
    assert totals["filing_failures_total", "key_refused"] >= 1
    assert (
        totals["operations_total", "add_transcript", "ok"] == totals["operation_seconds_count", "add_transcript"] == 5
    )
    assert totals["operations_total", "get_wiki", "not_found"] == 1
    assert totals["http_requests_total", "GET", "/api/v1/wikis/{wiki}/pages", "200"] == 1
    assert totals["http_request_seconds_count", "POST", "/mcp"] > 10
    assert totals["steps_total", "planned", "plan"] == 4
    tokens = sum(totals["model_tokens_total", kind] for kind in ("input", "cached_input", "output"))
    assert tokens == sum(sum(usage.values()) for usage in answered)
    assert totals["model_cost_dollars_total",] == pytest.approx(samples(seen.metrics[0])["spent_today_dollars",])
    assert totals["model_cost_dollars_total",] > 0


def test_each_api_node_gives_the_backlog_and_no_worker_does(seen):
    for node in map(samples, seen.metrics[:2]):
        assert (node["backlog_transcripts", "pending"], node["wikis_held", "key_refused"]) == (1, 1)
        assert node["backlog_age_seconds", "live"] > 0
    assert not [text for text in seen.metrics[2:] if "wikifold_backlog" in text]


def test_metrics_are_closed_to_strangers_and_their_token_opens_nothing_else(seen):
    assert seen.scrapes == [{"none": 401, "wrong": 401, "limited": 401, "administrator": 200}] * 4
    assert seen.scraper_elsewhere == 401


def test_a_node_is_ready_only_while_its_database_answers(seen):
    assert seen.ready == seen.ready_again == [200] * 4
    assert seen.without_database == [({"ready": False, "cause": "database"}, 200)] * 4
    assert "wikifold_ready 0.0" in seen.metrics_without_database
    assert "wikifold_backlog" not in seen.metrics_without_database


def test_every_log_line_is_json_and_a_requests_lines_share_its_ids(seen):
    lines = [json.loads(line) for log in seen.logs for line in log.splitlines()]
    assert {line["role"] for line in lines} == {"api", "worker"}
    operation, request = (line for line in lines if line.get("request_id") == seen.request_id)
    assert (operation["operation"], operation["result"], operation["trace_id"]) == ("list_pages", "ok", TRACE)
    assert (request["route"], request["status"]) == ("/api/v1/wikis/{wiki}/pages", 200)
    assert len([line for line in lines if line.get("result") == "filed" and line["job"].startswith("Transcript:")]) == 4


def test_spans_join_the_callers_trace(seen):
    sent = [resource for body in seen.traces for resource in ExportTraceServiceRequest.FromString(body).resource_spans]
    assert {scope.scope.name for resource in sent for scope in resource.scope_spans} == {"wikifold"}
    spans = [span for resource in sent for scope in resource.scope_spans for span in scope.spans]
    joined = {span.name for span in spans if span.trace_id.hex() == TRACE}
    assert joined == {"GET /api/v1/wikis/{wiki}/pages", "list_pages"}
    names = {span.span_id: span.name for span in spans}
    assert {names.get(span.parent_span_id) for span in spans if span.name == "add_transcript"} == {"POST /mcp"}
    assert {"claim", "plan", "commit"} <= set(names.values())


def test_no_metric_log_or_span_holds_words_or_tokens(seen):
    assert MARKER in seen.model.requests[0].briefing
    kept = {
        "metrics": "".join(seen.metrics),
        "logs": "".join(seen.logs),
        "traces": b"".join(seen.traces).decode("latin-1"),
    }
    for where, text in kept.items():
        assert "add_transcript" in text
        for secret in (MARKER, "ripens", *seen.tokens):
            assert not [line for line in text.splitlines() if secret in line], where
    assert "PROPFIND" not in kept["metrics"]


@pytest.mark.parametrize("formatter", [telemetry._TextFormatter(), telemetry._JsonFormatter("serve")])
def test_an_exceptions_message_is_never_logged(formatter, caplog):
    try:
        raise ValueError(MARKER.upper())
    except ValueError as error:
        log_exception(logging.getLogger("wikifold.test"), "It failed", error)
        logging.getLogger("uvicorn.error").exception("Exception in ASGI application")
    assert len(caplog.records) == 2
    for line in map(formatter.format, caplog.records):
        assert ("ValueError at test_telemetry.py" in line, "raise ValueError" in line) == (True, True)
        assert MARKER.upper() not in line
