"""One visit to everything, through each interface. A tour leaves the wiki about as large as it found it."""

import itertools
import json
import tempfile
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.everything.homes import WIKI
from tests.features.mirrors.notion_stand_in import PARENT

_PASSWORD = "correct horse battery"
_numbers = itertools.count()


def tour_operations(visit, call):
    """`call` is REST's or MCP's."""
    wiki, name = visit.wiki, f"Visitor {next(_numbers)}"
    transcript, messages, filed_on, words = visit.filed()
    query = " ".join(messages[0]["content"].split()[:8])
    for read in ("list_wikis", "get_status", "get_account", "list_tokens", "list_users"):
        call(read)
    for read in ("list_invitations", "list_backups", "list_mirrors", "create_sign_in_link"):
        call(read)
    for read in ("get_wiki", "list_pages", "list_transcripts", "get_history", "get_position", "list_members"):
        call(read, wiki=wiki)
    for read in ("get_dream_report", "get_dream_schedule", "list_entities", "retry_transcripts"):
        call(read, wiki=wiki)
    for read in ("get_page", "get_timeline", "get_neighbours"):
        call(read, page_id=filed_on)
    call("search", wiki=wiki, query=query)
    call("ask", wiki=wiki, question=query)
    call("get_transcript", transcript_id=transcript)
    call("explain_statement", page_id=filed_on, words=words)
    if call == visit.mcp:
        call("show_wiki", wiki=wiki), call("show_page", page_id=filed_on)
        call("show_transcript", transcript_id=transcript)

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

    # A mirror's first run waits on the other side's rate limit, so the one that is run is of an empty wiki.
    other = call("create_wiki", name=name)["wiki_id"]
    for mirrored in (wiki, other):
        call("set_mirror", wiki=mirrored, kind="notion", parent=PARENT, enabled=False)
    call("run_mirror", wiki=other, kind="notion")
    call("remove_mirror", wiki=wiki, kind="notion")
    call("delete_wiki", wiki=other, confirm=name)
    call("set_password", password=_PASSWORD, current=_PASSWORD)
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
    call("get_wiki_health", wiki=visit.wiki), call("get_service_health")
    call("dream", wiki=visit.wiki, wait=300)
    call("create_backup", keep=1)
    call("reindex", wiki=visit.wiki)


def tour_web(visit):
    web, wiki, name = visit.web, visit.wiki, f"Visitor {next(_numbers)}"
    transcript, messages, filed_on, _ = visit.filed()
    query, text = " ".join(messages[0]["content"].split()[:8]), messages[1]["content"]
    for path in ("/", "/settings", "/settings/people", "/sign-in"):
        web(f"GET {path}")
    for path in ("", "/pulse", "/transcripts", "/inbox", "/edit", "/new", "/history", "/review", "/entities"):
        web("GET /wikis/{wiki}" + path)
    for path in ("/sharing", "/folder"):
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
    web("POST /uploads", files={"file": ("talk.json", json.dumps(next(visit.talks)))})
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


def tour_web_accounts(visit):
    web, rest, name = visit.web, visit.rest, f"Visitor {next(_numbers)}"
    web("GET /static/{name}", name="wikifold.css")
    web("POST /wikis", {"name": name})
    rest("delete_wiki", wiki=name, confirm=name)
    web("POST /settings/tokens", {"name": name})
    web("POST /settings/tokens/{token_id}/revoke", token_id=rest("create_token", name=name)["token_id"])
    web("POST /settings/password", {"password": _PASSWORD, "current": _PASSWORD})
    web("POST /settings/people", {"name": name})
    web("GET /settings/people/{user}", user=name)
    web("POST /settings/people/{user}/password-link", user=name)
    for route in ("POST /wikis/{wiki}/sharing", "POST /wikis/{wiki}/sharing/remove"):
        web(route, {"user": name})
    web("POST /settings/people/{user}", {"disabled": "true"}, user=name)
    web("POST /settings/invitations"), web("POST /wikis/{wiki}/sharing/invitations")
    web("POST /settings/invitations/{invitation_id}/revoke", invitation_id=rest("create_invitation")["invitation_id"])

    code = rest("create_invitation")["url"].rpartition("=")[2]
    web("GET /join", {"code": code})
    web("POST /join", {"code": code, "name": f"{name} again", "password": _PASSWORD})
    web("POST /sign-in", {"name": f"{name} again", "password": _PASSWORD})
    web("POST /sign-out")

    app = visit.http.post("/register", json={"redirect_uris": ["http://127.0.0.1/back"]}).json()["client_id"]
    asked = {"client_id": app, "response_type": "code", "code_challenge": "x" * 43, "code_challenge_method": "S256"}
    web("GET /authorize", asked)
    visit.send("web", "POST /authorize", "POST", f"/authorize?{urlencode(asked)}", data={"allow": "", "access": "read"})


def tour_whole_web(visit):
    for path in ("/graph", "/graph.json", "/health"):
        visit.web("GET /wikis/{wiki}" + path)
    visit.web("GET /health")
    visit.web("POST /wikis/{wiki}/entities/scan")
    folder = visit.web("GET /wikis/{wiki}/folder.zip").content
    visit.web("POST /wikis/{wiki}/folder/uploads", files={"file": ("wiki.zip", folder)})
    visit.web("POST /wikis/{wiki}/dreams")


def tour_commands(visit):
    cli, name, here = visit.cli, f"Visitor {next(_numbers)}", ("--wiki", WIKI)
    transcript, messages, filed_on, words = visit.filed()
    query = " ".join(messages[0]["content"].split()[:8])
    for command in ("status", "whoami", "user list", "token list", "backup list", "mirror list"):
        cli(command)
    for command in ("log", "review", "dream-schedule", "share", "retry", "pause", "resume"):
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
    cli("entity add", name, *here), cli("entity add", f"{name} again", *here), cli("entity resolve", name, *here)
    cli("entity merge", f"{name} again", name, *here), cli("entity remove", name, *here)
    cli("user add", name), cli("user password-link", name), cli("user edit", name, "--administrator")
    cli("user disable", name), cli("user enable", name), cli("invite"), cli("backup schedule", "--off")
    cli("token revoke", cli("token add", name)["token_id"])
    visit.rest("create_wiki", name=name)
    cli("mirror add", "notion", "--wiki", name, "--parent", PARENT, "--off")
    cli("mirror run", "notion", "--wiki", name), cli("mirror remove", "notion", "--wiki", name)
    cli("wiki delete", name, "--yes")
    with visit.timing("CLI", "--help"):
        visit.service.cli("--help").check_returncode()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "talk.json").write_text(json.dumps(next(visit.talks)))
        cli("add", Path(folder, "talk.json"), *here)
    visit.settle()


def tour_whole_commands(visit):
    for command in (
        "page list",
        "lint",
        "dream",
        "graph",
        "entity list",
        "entity scan",
        "entity duplicates",
        "health",
        "reindex",
    ):
        visit.cli(command, "--wiki", WIKI)
    for command in ("check", "doctor", "backup"):
        visit.cli(command)
    with tempfile.TemporaryDirectory() as folder:
        for command in ("export", "sync", "import"):
            visit.cli(command, Path(folder, "out"), "--wiki", WIKI)


def tour_refiling(visit):
    """It needs a model, which is never called while filing is paused."""
    visit.rest("pause_filing", wiki=visit.wiki)
    visit.rest("refile", wiki=visit.wiki), visit.mcp("refile", wiki=visit.wiki), visit.cli("refile", "--wiki", WIKI)
