"""One visit to everything, through each interface. A tour leaves the wiki about as large as it found it."""

import itertools
import json
import re
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.everything.homes import WIKI
from wikifold.api.catalogue import OPERATIONS

BY_NAME = {operation.name: operation for operation in OPERATIONS}
_numbers = itertools.count()


class Visit:
    """Times calls, by interface and name."""

    def __init__(self, service, talks):
        self.service, self.talks, self.http = service, talks, service.http()
        self.times = defaultdict(list)
        self.wiki = self.rest("find_wiki", wiki=WIKI)["wiki_id"]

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
        started = time.perf_counter()
        result = self.service.cli(*command.split(), *arguments, "--json")
        self.times["CLI", command].append(time.perf_counter() - started)
        assert result.returncode == 0, (command, result.stderr)
        return json.loads(result.stdout)

    def send(self, interface, name, method, path, **options):
        started = time.perf_counter()
        response = self.http.request(method, path, timeout=600, **options)
        self.times[interface, name].append(time.perf_counter() - started)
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


def tour_operations(visit, call):
    """`call` is REST's or MCP's."""
    wiki, name = visit.wiki, f"Visitor {next(_numbers)}"
    transcript, messages, filed_on, words = visit.filed()
    query = " ".join(messages[0]["content"].split()[:8])
    for read in ("list_wikis", "get_status", "get_service_health", "get_account", "list_tokens", "list_users"):
        call(read)
    for read in ("list_invitations", "list_backups", "list_mirrors", "create_sign_in_link"):
        call(read)
    for read in ("get_wiki", "list_pages", "list_transcripts", "get_history", "get_position", "list_members"):
        call(read, wiki=wiki)
    for read in ("get_dream_report", "get_dream_schedule", "list_entities", "get_wiki_health", "retry_transcripts"):
        call(read, wiki=wiki)
    for read in ("get_page", "get_timeline", "get_neighbours"):
        call(read, page_id=filed_on)
    call("search", wiki=wiki, query=query)
    call("ask", wiki=wiki, question=query)
    call("get_transcript", transcript_id=transcript)
    call("explain_statement", page_id=filed_on, words=words)
    if call == visit.mcp:
        (
            call("show_wiki", wiki=wiki),
            call("show_page", page_id=filed_on),
            call("show_transcript", transcript_id=transcript),
        )

    page = call("create_page", wiki=wiki, title=name, content=messages[1]["content"])["page_id"]
    call("update_page", page_id=page, base_revision=1, content=messages[2]["content"])
    call("edit_page", page_id=page, section="Key Facts", text="- One more thing.", base_revision=2)
    change = visit.latest("/history", "changes", page_id=page)["change_id"]
    call("get_change", change_id=change)
    call("undo", change_id=change)
    call("append_timeline", page_id=page, event="It was visited.", source="Ana")
    for step in ("delete_page", "restore_page", "delete_page"):
        call(step, page_id=page)
    call("update_wiki", wiki=wiki, content=name, base_revision=call("get_wiki", wiki=wiki)["revision"])
    call("describe_wiki", wiki=wiki, description=name)
    call("schedule_dream", wiki=wiki, at="04:00")
    call("schedule_backups", enabled=False)

    call("pause_filing", wiki=wiki)
    call("update_transcript", transcript_id=transcript, messages=[*messages, *next(visit.talks)[:1]])
    added = call("add_transcript", wiki=wiki, messages=next(visit.talks))["transcript_id"]
    planned = call("extract_session", wiki=wiki, messages=next(visit.talks))["transcript_id"]
    call("apply_plan", transcript_id=planned, plan={"left_out": "Nothing."})
    for one in (transcript, added, planned):
        call("forget_transcript", transcript_id=one)
    call("pause_filing", wiki=wiki, paused=False)

    for entity in (name, f"{name} again"):
        call("register_entity", wiki=wiki, name=entity)
    call("resolve_entity", wiki=wiki, name=name.replace("i", "y"))
    call("merge_entities", wiki=wiki, entity=f"{name} again", into=name)
    call("remove_entity", wiki=wiki, entity=name)
    call("list_findings", wiki=wiki, state="note")
    finding = visit.latest(f"/wikis/{wiki}/findings", "findings", state="note")["finding_id"]
    call("review_finding", wiki=wiki, finding_id=finding, decision="dismiss")

    call("delete_wiki", wiki=call("create_wiki", name=name)["wiki_id"], confirm=name)
    call("revoke_token", token_id=call("create_token", name=name)["token_id"])
    call("revoke_invitation", invitation_id=call("create_invitation")["invitation_id"])
    call("create_user", name=name)
    for step in ("get_user", "create_password_link"):
        call(step, user=name)
    for step in ("share_wiki", "unshare_wiki"):
        call(step, wiki=wiki, user=name)
    call("update_user", user=name, disabled=True)


def tour_whole_wiki(visit, call):
    """What reads all of a wiki."""
    for step in ("get_graph", "lint_wiki", "scan_entities", "register_scanned_entities", "find_duplicate_entities"):
        call(step, wiki=visit.wiki)
    call("dream", wiki=visit.wiki, wait=300)
    call("create_backup", keep=1)
    call("reindex", wiki=visit.wiki)


def tour_web(visit):
    web, wiki, name = visit.web, visit.wiki, f"Visitor {next(_numbers)}"
    transcript, messages, filed_on, _ = visit.filed()
    query, text = " ".join(messages[0]["content"].split()[:8]), messages[1]["content"]
    for path in ("/", "/settings", "/settings/people", "/health", "/sign-in"):
        web(f"GET {path}")
    for path in ("", "/pulse", "/transcripts", "/inbox", "/edit", "/new", "/history", "/review", "/entities"):
        web("GET /wikis/{wiki}" + path)
    for path in ("/sharing", "/folder", "/graph", "/health"):
        web("GET /wikis/{wiki}" + path)
    for path in ("", "/edit", "/history", "/graph", "/graph.json"):
        web("GET /pages/{page_id}" + path, page_id=filed_on)
    web("GET /search", {"q": query, "wiki": wiki})
    web("GET /wikis/{wiki}/titles", {"q": query[:3]})
    web("POST /wikis/{wiki}/ask", {"q": query, "question": query})
    web("POST /wikis/{wiki}/preview", {"content": text})

    page = web("POST /wikis/{wiki}/new", {"title": name, "content": text, "type": "concept", "status": "active"})
    page = page.headers["location"].rpartition("/")[2]
    web("GET /wikis/{wiki}/pages/{title:path}", title=name)
    edit = {"title": name, "content": query, "type": "concept", "status": "active", "base_revision": 1}
    web("POST /pages/{page_id}/edit", edit, page_id=page)
    web("GET /pages/{page_id}/compare", {"old": 1}, page_id=page)
    change = visit.latest("/history", "changes", page_id=page)["change_id"]
    web("GET /changes/{change_id}", change_id=change)
    web("POST /changes/{change_id}/undo", change_id=change)
    for step in ("delete", "restore", "delete"):
        web("POST /pages/{page_id}/" + step, page_id=page)
    revision = visit.http.get(f"/api/v1/wikis/{wiki}").json()["revision"]
    web("POST /wikis/{wiki}/edit", {"title": WIKI, "content": name, "base_revision": revision})

    for route in ("GET /transcripts/{transcript_id}", "GET /transcripts/{transcript_id}/forget"):
        web(route, transcript_id=transcript)
    web("POST /transcripts/{transcript_id}/forget", transcript_id=transcript)
    said = "\n".join(f"{one['name']}: {one['content']}" for one in next(visit.talks))
    web("POST /wikis/{wiki}/inbox", {"content": said})
    web("POST /wikis/{wiki}/uploads", files={"file": ("talk.json", json.dumps(next(visit.talks)))})
    web("POST /wikis/{wiki}/retry")
    web("POST /wikis/{wiki}/pause", {"resume": ""})
    visit.settle()

    finding = visit.latest(f"/wikis/{wiki}/findings", "findings", state="note")["finding_id"]
    web("POST /wikis/{wiki}/review/{finding_id}", {"decision": "dismiss"}, finding_id=finding)
    web("GET /wikis/{wiki}/dreams/{run_id}", run_id=visit.http.get(f"/api/v1/wikis/{wiki}/dream").json()["run_id"])
    web("POST /wikis/{wiki}/dream-schedule", {"at": "04:00", "zone": "UTC", "enabled": "on"})
    for entity in (name, f"{name} again"):
        web("POST /wikis/{wiki}/entities", {"name": entity})
    web("POST /wikis/{wiki}/entities/merge", {"entity": f"{name} again", "into": name})
    web("POST /wikis/{wiki}/entities/remove", {"entity": name})


def tour_whole_web(visit):
    for route in ("GET /wikis/{wiki}/graph.json", "GET /wikis/{wiki}/folder.zip", "POST /wikis/{wiki}/entities/scan"):
        visit.web(route)


def tour_commands(visit):
    cli, name, here = visit.cli, f"Visitor {next(_numbers)}", ("--wiki", WIKI)
    transcript, messages, filed_on, words = visit.filed()
    query = " ".join(messages[0]["content"].split()[:8])
    for command in ("status", "whoami", "user list", "token list", "backup list", "mirror list"):
        cli(command)
    for command in ("log", "review", "dream-schedule", "health", "share", "retry", "pause", "resume"):
        cli(command, *here)
    cli("search", query, *here), cli("ask", query, *here)
    cli("page show", filed_on), cli("page why", filed_on, words), cli("neighbours", filed_on)
    page = visit.rest("create_page", wiki=visit.wiki, title=name, content="Before.")["page_id"]
    cli("page edit", page, "--find", "Before", "--text", "After")
    change = visit.latest("/history", "changes", page_id=page)["change_id"]
    cli("diff", change), cli("undo", change), cli("page set", page, "--type", "idea")
    cli("page note", page, "Visited.", "--source", "Ana")
    cli("page delete", page), cli("page restore", page), cli("page delete", page)
    cli("wiki set", WIKI, "--description", name), cli("forget", transcript, "--yes")
    cli("entity add", name, *here), cli("entity resolve", name, *here), cli("entity remove", name, *here)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "talk.json").write_text(json.dumps(next(visit.talks)))
        cli("add", Path(folder, "talk.json"), *here)
    visit.settle()


def tour_whole_commands(visit):
    for command in ("page list", "lint", "dream", "graph", "entity list", "entity scan", "entity duplicates"):
        visit.cli(command, "--wiki", WIKI)
    with tempfile.TemporaryDirectory() as folder:
        for command in ("export", "sync", "import"):
            visit.cli(command, Path(folder, "out"), "--wiki", WIKI)
