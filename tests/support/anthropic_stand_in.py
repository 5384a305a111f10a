"""A stand-in for Anthropic's Messages API, on loopback, for the real SDK to talk to.

It speaks the protocol (SSE, usage, prompt caching, thinking, `max_tokens`, error codes) and has no judgement: a
`respond` function decides what it says. A token is four characters.
"""

import hashlib
import json
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "stand-in-key"

_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    504: "timeout_error",
    529: "overloaded_error",
}
_SHORTEST_CACHED_PREFIX = 1024


@dataclass
class Say:
    text: str
    stop_reason: str = "end_turn"


@dataclass
class UseTool:
    name: str
    arguments: dict


@dataclass
class Refuse:
    status: int
    message: str = "The stand-in was told to refuse."
    headers: dict = field(default_factory=dict)


@dataclass
class BreakOff:
    """A stream that begins well, falls silent for so long, and ends early: with this status's error, or with none."""

    status: int | None = None
    seconds: float = 0
    text: str = '{"add": ['
    stop_reason = None


@dataclass
class Request:
    body: dict
    at: float = field(default_factory=time.monotonic)
    usage: dict = field(default_factory=dict)
    thinks: bool = False

    @property
    def texts(self):
        """What the caller has said: the briefing, then each tool result or piece of feedback."""
        return [_text_of(message["content"]) for message in self.body["messages"] if message["role"] == "user"]

    @property
    def briefing(self):
        return self.texts[0]


class AnthropicStandIn:
    """`respond(request)` returns Say, UseTool, Refuse, BreakOff, or a dict to be said as JSON.

    `script` is used up first. With `thinking_tokens`, each reply opens with hidden thinking, as Claude's may.
    """

    def __init__(self, respond=None, seconds_per_call=0.0, seconds_per_token=0.0):
        self.respond = respond
        self.script = []
        self.thinking_tokens = 0
        self.requests = []
        self.most_at_once = 0
        self.seconds_per_call, self.seconds_per_token = seconds_per_call, seconds_per_token
        self._at_once = 0
        self._cached = set()
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def environment(self):
        return {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.url}

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            step = self.script.pop(0) if self.script else self.respond
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            reply = _fault_in(request.body) or (step(request) if callable(step) else step)
            reply = Say(json.dumps(reply, ensure_ascii=False)) if isinstance(reply, dict) else reply
            if not isinstance(reply, Refuse):
                said = json.dumps(reply.arguments) if isinstance(reply, UseTool) else reply.text
                wanted, most = self.thinking_tokens + len(said) // 4 + 1, request.body["max_tokens"]
                if wanted > most:
                    reply = Say(said[: 4 * max(most - self.thinking_tokens, 0)], "max_tokens")
                request.thinks = bool(self.thinking_tokens)
                request.usage = self._input_usage(request.body) | {"output_tokens": min(wanted, most)}
                time.sleep(self.seconds_per_call + self.seconds_per_token * request.usage["output_tokens"])
            return reply
        finally:
            with self._lock:
                self._at_once -= 1

    def _input_usage(self, body):
        """The longest prefix seen before at a breakpoint is read from the cache, and up to the last is written."""
        system = body.get("system", [])
        blocks = [body.get("output_config", {}), *body.get("tools", []), *_blocks(system)]
        blocks += [block for message in body["messages"] for block in _blocks(message["content"])]
        prefix, read, written = "", 0, 0
        for number, block in enumerate(blocks, start=1):
            prefix += block.get("text") or json.dumps({k: v for k, v in block.items() if k != "cache_control"})
            if hash(prefix) in self._cached:
                read = len(prefix) // 4
            is_breakpoint = "cache_control" in block or ("cache_control" in body and number == len(blocks))
            if is_breakpoint and len(prefix) // 4 >= _SHORTEST_CACHED_PREFIX:
                self._cached.add(hash(prefix))
                written = len(prefix) // 4
        written = max(written - read, 0)
        return {
            "input_tokens": len(prefix) // 4 - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
        }


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text_of(content):
    return "\n".join(block.get("text") or _text_of(block.get("content", [])) for block in _blocks(content))


def _signature(body, turns):
    """What a thinking block is bound to: the prompt, the tools and the turns before it."""
    before = json.dumps([body.get("system"), body.get("tools"), body["messages"][:turns]], sort_keys=True)
    return hashlib.sha256(before.encode()).hexdigest()


def _fault_in(body):
    """The refusals that Anthropic documents for its current models, and that our requests could earn."""
    for turn, message in enumerate(body["messages"]):
        blocks = _blocks(message["content"])
        if not blocks or any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            return Refuse(400, f"messages.{turn}: content must not be empty")
        if any(block["type"] == "thinking" and block["signature"] != _signature(body, turn) for block in blocks):
            return Refuse(400, f"messages.{turn}: the thinking block is bound to a different conversation")
    if body["model"].endswith("-5-6"):
        forced = body.get("tool_choice", {}).get("type") in ("any", "tool")
        if forced or body.keys() & {"temperature", "top_p", "top_k"}:
            return Refuse(400, "Forced tool use and sampling parameters are not supported for this model.")
    return _fault_in_schema(body)


def _fault_in_schema(body):
    """By the limits of Claude 5.5 and earlier, which are the stricter."""
    schema = body.get("output_config", {}).get("format", {}).get("schema", {})
    objects = [schema, *schema.get("$defs", {}).values()] if schema else []
    fields = [(name, spec, one) for one in objects for name, spec in one.get("properties", {}).items()]
    optional = sum(name not in one.get("required", ()) for name, _, one in fields)
    unions = sum("anyOf" in spec or isinstance(spec.get("type"), list) for _, spec, _ in fields)
    open_ended = any(one.get("type") == "object" and one.get("additionalProperties") is not False for one in objects)
    return Refuse(400, "Schema is too complex for compilation.") if optional > 24 or unions > 16 or open_ended else None


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """A caller that was killed in mid-request is a part of the tests."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        request = Request(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if not self.path.startswith("/v1/messages"):
            reply = Refuse(404)
        elif KEY not in (self.headers["x-api-key"], self.headers.get("Authorization", "").removeprefix("Bearer ")):
            reply = Refuse(401, "invalid API key")
        else:
            reply = self.server.stand_in.answer(request)
        if isinstance(reply, Refuse):
            self._send(reply.status, "application/json", json.dumps(_error(reply)), reply.headers)
        elif not request.body.get("stream"):
            self._send(200, "application/json", json.dumps(_message(request, reply)), {})
        else:
            events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in _events(request, reply))
            text, stalls = "".join(events), isinstance(reply, BreakOff) and reply.seconds
            self._send(200, "text/event-stream", text, {"Content-Length": len(text) + 1} if stalls else {})
            if stalls:
                time.sleep(reply.seconds)
                self.close_connection = True

    def _send(self, status, content_type, text, headers):
        self.send_response(status)
        for name, value in {"Content-Type": content_type, "Content-Length": len(text.encode()), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())


def _error(refusal):
    return {"type": "error", "error": {"type": _ERROR_TYPES[refusal.status], "message": refusal.message}}


def _message(request, reply):
    turns = len(request.body["messages"])
    content = []
    if request.thinks:
        content.append({"type": "thinking", "thinking": "", "signature": _signature(request.body, turns)})
    if isinstance(reply, UseTool):
        content.append({"type": "tool_use", "id": f"toolu_{turns}", "name": reply.name, "input": reply.arguments})
    elif reply.text:
        content.append({"type": "text", "text": reply.text})
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": request.body["model"]}
    stop = "tool_use" if isinstance(reply, UseTool) else reply.stop_reason
    return head | {"content": content, "stop_reason": stop, "usage": request.usage}


# For each kind of block: the field that is streamed, what it opens as, and its delta's type and field.
_STREAMED = {
    "thinking": ("signature", "", "signature_delta", "signature"),
    "text": ("text", "", "text_delta", "text"),
    "tool_use": ("input", {}, "input_json_delta", "partial_json"),
}


def _events(request, reply):
    message = _message(request, reply)
    opening = {"content": [], "stop_reason": None, "usage": request.usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    for index, block in enumerate(message["content"]):
        name, empty, kind, key = _STREAMED[block["type"]]
        text = json.dumps(block[name]) if name == "input" else block[name]
        yield {"type": "content_block_start", "index": index, "content_block": block | {name: empty}}
        yield {"type": "ping"}
        for at in range(0, len(text), 500):
            yield {"type": "content_block_delta", "index": index, "delta": {"type": kind, key: text[at : at + 500]}}
        yield {"type": "content_block_stop", "index": index}
    if isinstance(reply, BreakOff):
        yield _error(Refuse(reply.status)) if reply.status else {"type": "ping"}
        return
    delta = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": request.usage["output_tokens"]}}
    yield {"type": "message_stop"}
