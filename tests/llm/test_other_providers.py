"""An OpenAI-compatible server, as Ollama, llama.cpp and GLM have, through the real OpenAI SDK."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.desk import Desk
from tests.support.plans import add
from wikifold.base.text import estimate_tokens

FACT = "The gate is green."
PLAN = json.dumps({"pages": [{"page": "new1", "title": "Notes"}], "add": [add("new1", FACT)]})


class Completions(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        call = {"index": 0, "id": "1", "type": "function", "function": {"name": "final_result", "arguments": PLAN}}
        delta = {"content": PLAN} if "response_format" in request else {"tool_calls": [call]}
        chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": request["model"]}
        chunk["choices"] = [{"index": 0, "delta": {"role": "assistant"} | delta, "finish_reason": "stop"}]
        chunk["usage"] = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())


@pytest.mark.parametrize(("model_name", "provider"), [("ollama:small", "OLLAMA"), ("openai-chat:small", "OPENAI")])
async def test_a_model_on_loopback_files_for_free_within_its_small_context(
    open_services, monkeypatch, model_name, provider
):
    with ThreadingHTTPServer(("127.0.0.1", 0), Completions) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv(f"{provider}_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv(f"{provider}_API_KEY", "stand-in-key")
        desk = await Desk(open_services(model=model_name, context_tokens=8_000)).open()
        await desk.create_page(
            wiki="Notes", title="Gates", content="".join(f"- Gate {n} is shut.\n" for n in range(900))
        )
        receipt = (await desk.file(FACT)).receipt
        server.shutdown()
    assert (receipt.added, receipt.usage.input_tokens, receipt.usage.cost) == (1, 100, 0)
    assert estimate_tokens(json.dumps(server.requests[0])) < 6_000
