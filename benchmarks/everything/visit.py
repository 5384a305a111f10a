"""One running service, called through each of its interfaces."""

import json
import re
import time
from collections import defaultdict
from contextlib import contextmanager

from benchmarks.everything.homes import WIKI
from wikifold.operations.catalogue import OPERATIONS

BY_NAME = {operation.name: operation for operation in OPERATIONS}


class Visit:
    """Times calls, by interface and name."""

    def __init__(self, service, talks):
        self.talks, self.times = talks, defaultdict(list)
        self.enter(service)
        self.wiki = self.rest("find_wiki", wiki=WIKI)["wiki_id"]

    def enter(self, service):
        self.service, self.http = service, service.http()
        self.http.headers["Origin"] = service.url

    @contextmanager
    def timing(self, interface, name):
        started = time.perf_counter()
        yield
        self.times[interface, name].append(time.perf_counter() - started)

    def rest(self, name, /, **arguments):
        operation = BY_NAME[name]
        path = re.sub(r"{(\w+)}", lambda part: arguments.pop(part[1]), operation.path)
        where = "params" if operation.method in ("GET", "DELETE") else "json"
        return self.send("REST", name, operation.method, f"/api/v1{path}", **{where: arguments}).json()

    def mcp(self, name, /, **arguments):
        if name in BY_NAME and BY_NAME[name].tool == "never":
            return self.rest(name, **arguments)
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"}
        result = self.send("MCP", name, "POST", "/mcp?tools=all", json=request, headers=headers).json()["result"]
        assert not result.get("isError"), (name, result)
        return result.get("structuredContent")

    def web(self, route, fields=None, files=None, **ids):
        method, path = route.split()
        options = {"params": fields} if method == "GET" else {"data": fields, "files": files}
        return self.send("web", route, method, path.replace(":path", "").format(wiki=self.wiki, **ids), **options)

    def cli(self, command, *arguments):
        with self.timing("CLI", command):
            result = self.service.cli(*command.split(), *arguments, "--json")
        assert result.returncode == 0, (command, result.stdout, result.stderr)
        return json.loads(result.stdout)

    def send(self, interface, name, method, path, **options):
        with self.timing(interface, name):
            response = self.http.request(method, path, timeout=600, **options)
        assert response.status_code < 400, (name, response.text[-600:])
        return response

    def settle(self):
        while self.http.get(f"/api/v1/wikis/{self.wiki}").json()["pending"]:
            time.sleep(0.02)

    def filed(self):
        """A new transcript, its messages, a page that it went to, and the words of one of its statements there."""
        while True:
            messages = next(self.talks)
            added = self.rest("add_transcripts", wiki=self.wiki, conversations=[{"messages": messages}])
            self.settle()
            transcript_id = added["transcripts"][0]["transcript_id"]
            if pages := self.rest("get_receipt", transcript_id=transcript_id)["receipt"]["pages"]:
                content = self.http.get(f"/api/v1/pages/{pages[0]['page_id']}").json()["content"]
                if words := re.search(r"^- .*?([A-Za-z ]{12,})", content, re.MULTILINE):
                    return transcript_id, messages, pages[0]["page_id"], words[1]

    def latest(self, what, field, **arguments):
        return self.http.get(f"/api/v1{what}", params=arguments).json()[field][0]
