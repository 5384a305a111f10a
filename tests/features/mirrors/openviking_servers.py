"""OpenViking on loopback: the real server, or a stand-in for the few routes that the mirror and its tests use."""

import contextlib
import hashlib
import json
import socket
import subprocess
import time
from datetime import UTC, datetime

import httpx2

from tests.features.mirrors.loopback import Loopback

MEMORIES = "viking://~/memories"
_ROOT_KEY = "root-key-for-tests"


class User:
    """One account's view of a server."""

    def __init__(self, url, key):
        self.settings = {"openviking_url": url, "openviking_key": key}
        self.http = httpx2.Client(base_url=f"{url}/api/v1", headers={"X-API-Key": key}, trust_env=False, timeout=60)

    def settle(self):
        self.http.post("/system/wait", json={}).raise_for_status()

    def write(self, uri, content):
        self.settle()
        self.http.post("/content/write", json={"uri": uri, "content": content}).raise_for_status()

    def delete(self, uri):
        self.settle()
        self.http.delete("/fs", params={"uri": uri, "recursive": True}).raise_for_status()

    def resources(self, hidden=False):
        """Each file's text by its path. The hidden ones are OpenViking's own summaries."""
        self.settle()
        query = {"uri": "viking://resources", "output": "original", "show_all_hidden": hidden}
        files = [one for one in self.http.get("/fs/tree", params=query).json()["result"] if not one["isDir"]]
        return {
            one["rel_path"]: self.http.get("/content/read", params={"uri": one["uri"]}).json()["result"]
            for one in files
        }


class OpenVikingStandIn(Loopback):
    KEY = "user-key-for-tests"

    def __init__(self):
        self.files, self.folders, self.requests = {}, {"viking://resources"}, []
        self.busy = 0  # how many writes to answer as locked

    def answer(self, method, path, query, body, headers):
        route, uri = (method, path.removeprefix("/api/v1")), (query | body).get("uri", "")
        uri = uri.replace("viking://~", "viking://user/ana")
        below = sorted(one for one in self.files if one.startswith(f"{uri}/"))
        self.requests.append(route)
        if headers["X-API-Key"] != self.KEY:
            return self._fault(401, "UNAUTHENTICATED")
        result = {}
        if route == ("POST", "/content/write"):
            if self.busy:
                self.busy -= 1
                return self._fault(409, "CONFLICT")
            self.files[uri] = (body["content"], datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))
        elif route == ("POST", "/fs/mkdir"):
            self.folders.add(uri)
        elif route == ("DELETE", "/fs"):
            self.folders.discard(uri)
            self.files = {one: file for one, file in self.files.items() if one not in (uri, *below)}
        elif route == ("GET", "/content/read") and uri in self.files:
            result = self.files[uri][0]
        elif route in (("GET", "/fs/ls"), ("GET", "/fs/tree")) and (below or uri in self.folders):
            entries = [
                self._entry(one, uri) for one in below if one[len(uri) :].count("/") <= int(query.get("level_limit", 3))
            ]
            result = entries[int(query.get("offset", 0)) :][: int(query.get("limit", 1000))]
        elif route != ("POST", "/system/wait"):
            return self._fault(404, "NOT_FOUND")
        return 200, {"status": "ok", "result": result}, {}

    def _entry(self, uri, folder):
        content, changed_at = self.files[uri]
        return {
            "uri": uri,
            "rel_path": uri[len(folder) + 1 :],
            "isDir": False,
            "size": len(content),
            "modTime": changed_at,
        }

    def _fault(self, status, code):
        return status, {"status": "error", "error": {"code": code, "message": ""}}, {}


class _Models(Loopback):
    """What the real server embeds and summarises with. A summary keeps the word that the tests later forget."""

    def answer(self, method, path, query, body, headers):
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        if path.endswith("/embeddings"):
            texts = body["input"] if isinstance(body["input"], list) else [body["input"]]
            vectors = ([byte / 255 for byte in hashlib.sha256(text.encode()).digest()] for text in texts)
            return 200, {"data": [{"index": n, "embedding": one} for n, one in enumerate(vectors)], "usage": usage}, {}
        summary = "About Zanzibar." if "Zanzibar" in json.dumps(body) else "A summary."
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": summary}}
        return 200, {"choices": [choice], "usage": usage}, {}


@contextlib.contextmanager
def real_server(program, folder):
    """Yields a function that makes a new account."""
    with _Models() as models, (folder / "log").open("w") as log:
        model = {"provider": "openai", "api_base": f"{models.url}/v1", "api_key": "none", "model": "stand-in"}
        config = {"storage": {"workspace": str(folder / "data")}, "server": {"root_api_key": _ROOT_KEY}, "vlm": model}
        (folder / "ov.conf").write_text(
            json.dumps(config | {"embedding": {"dense": model | {"dimension": 32, "input": "text"}}})
        )
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = [program, "--host", "127.0.0.1", "--port", str(port), "--config", folder / "ov.conf"]
        environment = {"HOME": str(folder), "PATH": "/usr/bin:/bin", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        with subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process:
            url = f"http://127.0.0.1:{port}"
            root = User(url, _ROOT_KEY)

            def new_account():
                account = {"account_id": f"account{time.time_ns()}", "admin_user_id": "ana"}
                while True:
                    assert process.poll() is None, (folder / "log").read_text()
                    with contextlib.suppress(httpx2.ConnectError):
                        return User(url, root.http.post("/admin/accounts", json=account).json()["result"]["user_key"])
                    time.sleep(0.5)

            try:
                yield new_account
            finally:
                process.terminate()
