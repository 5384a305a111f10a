import io
import json
import os
import re
import subprocess
import threading
import time
from datetime import UTC, datetime
from http.client import HTTPConnection

import httpx2
import pytest
from click.testing import CliRunner

from tests.features.importers.samples import ANSWER, FILES, QUESTION, TALK, as_json, chatgpt, zipped
from wikifold.base import limits
from wikifold.base.errors import NotFoundError
from wikifold.cli.transfer import add
from wikifold.features.importers import backlog
from wikifold.features.importers.backlog import ImportFilter
from wikifold.features.importers.files import QuietFiles
from wikifold.operations.imports import import_files
from wikifold.store.tables import Transcript

DAY = 86_400


def upload(desk, export, selection=None, **options):
    files = [("export", io.BytesIO(as_json(export).encode()))]
    return import_files(desk.ctx, desk.wiki, files, selection or ImportFilter(), **options)


def counted(counts):
    return {outcome: count for outcome, count in counts.items() if count}


async def test_a_newer_export_files_only_what_is_new(local_desk):
    upload(local_desk, [chatgpt("a"), chatgpt("b")])
    newer = [chatgpt("a"), chatgpt("b", words=[QUESTION, ANSWER, "Thanks."]), chatgpt("c"), chatgpt("d", words=[])]
    expected = {"new": 1, "extended": 1, "unchanged": 1, "skipped": 1}
    assert counted(upload(local_desk, newer, dry_run=True).counts) == expected
    assert [row.last_number for row in local_desk.rows(Transcript)] == [2, 2]
    assert counted(upload(local_desk, newer).counts) == expected
    assert sorted(row.last_number for row in local_desk.rows(Transcript)) == [2, 2, 3]


async def test_many_go_in_oldest_first_as_a_backlog_and_a_repeat_in_one_batch_is_seen(local_desk):
    export = [chatgpt(f"c{n}", f"Day {n}", began=1_780_000_000 + n * DAY) for n in [*range(60, 0, -1), 1]]
    imported = upload(local_desk, export)
    assert [one.title for one in imported.transcripts] == [f"Day {n}" for n in [1, *range(1, 61)]]
    assert counted(imported.counts) == {"new": 60, "unchanged": 1}
    assert all(row.backlog for row in local_desk.rows(Transcript))


async def test_filters_keep_an_old_conversation_that_went_on(local_desk):
    since = datetime(2026, 6, 1, tzinfo=UTC)
    went_on = chatgpt("c", "Kiln, continued", began=since.timestamp() - 0.5)
    export = [chatgpt("a", "Kiln, old"), chatgpt("b", "Bees", began=since.timestamp()), went_on]
    imported = upload(local_desk, export, ImportFilter(since, "KILN"))
    assert ([one.title for one in imported.transcripts], imported.counts["skipped"]) == (["Kiln, continued"], 2)


async def test_a_conversation_too_large_to_send_is_refused_by_name(local_desk, monkeypatch):
    monkeypatch.setattr(backlog, "_LARGEST_BYTES", 10_000)
    imported = upload(local_desk, [chatgpt("a", "Epic", words=["word " * 3000]), chatgpt("b")])
    assert counted(imported.counts) == {"new": 1, "skipped": 1}
    assert imported.problems[0].startswith("Epic: this conversation is")


async def test_a_forgotten_conversation_is_skipped_unless_it_is_asked_for_again(local_desk):
    (forgotten,) = upload(local_desk, [chatgpt("a")]).transcripts
    await local_desk.forget_transcript(transcript_id=forgotten.transcript_id)
    export = [chatgpt("a"), chatgpt("b", words=["The kiln is hot."])]
    assert counted(upload(local_desk, export).counts) == {"new": 1, "skipped": 1}
    assert counted(upload(local_desk, export, again=True).counts) == {"new": 1, "unchanged": 1}


async def test_a_stranger_cannot_upload(local_desk):
    with pytest.raises(NotFoundError):
        import_files(local_desk.stranger().ctx, local_desk.wiki, [("a", io.BytesIO(b"Hello"))])


def test_upload_takes_a_body_or_a_form_and_needs_a_token(service):
    with service.http() as http:
        path = f"/api/v1/wikis/{http.post('/api/v1/wikis', json={'name': 'Uploads'}).json()['wiki_id']}/uploads"
        padded = (FILES["chatgpt"] + " " * limits.BODY_BYTES).encode()
        assert counted(http.post(path, content=padded).json()["counts"]) == {"new": 1}
        form = [("file", ("export.zip", zipped({"a.json": FILES["chatgpt"]}))), ("file", ("kiln.txt", "It is hot."))]
        stored = http.post(path, files=form).json()["transcripts"]
        assert [(one["title"], one["arrival"]) for one in stored] == [("Hours", "unchanged"), ("kiln", "new")]

        refused = http.post(path, params={"name": "package.json"}, content='{"name": "x"}')
        assert (refused.status_code, refused.json()["detail"][:32]) == (422, "package.json: not a conversation")
        assert http.post(path, params={"sinse": "2026-01-01"}, content="Hello").status_code == 422
        assert http.post(path, content="x", headers={"Content-Type": "multipart/form-data"}).json()["code"] == "invalid"
        assert http.post("/api/v1/wikis/Absent/uploads", content="Hello").status_code == 404
    assert httpx2.post(service.url + path, content="Hello", trust_env=False).status_code == 401


def test_an_upload_declared_too_large_is_refused_before_it_is_sent(service):
    connection = HTTPConnection(service.url.removeprefix("http://"))
    headers = {"Authorization": f"Bearer {service.token}", "Content-Length": str(limits.UPLOAD_BYTES + 1)}
    connection.request("POST", "/api/v1/wikis/Any/uploads", headers=headers)
    assert connection.getresponse().status == 413
    connection.close()


def dry_run(*options, input, **environment):
    return CliRunner().invoke(add, ["-", "--dry-run", *options], input=input, env=environment, catch_exceptions=False)


def test_a_dry_run_estimates_the_cost():
    talk = as_json([{"role": "user", "content": "word " * 400_000}])
    listing = dry_run(input=talk, WIKIFOLD_MODEL="anthropic:claude-sonnet-5-6").stdout
    assert re.search(r"roughly \$6\.\d\d, in about 84 calls", listing)


def test_the_command_filters_and_lists():
    export = as_json([chatgpt("a", "Kiln"), chatgpt("b", "Bees"), chatgpt("c", "Kiln", began=1_700_000_000)])
    result = dry_run("--since", "2026-01-01", "--title", "kiln", input=export)
    assert result.stdout.splitlines() == [
        "2026-05-28  Kiln: 2 messages",
        "1 conversation, 2 messages, 2 skipped. Filing is free with the local librarian.",
    ]
    nothing = dry_run("--json", input="[]")
    assert (nothing.exit_code, json.loads(nothing.stdout), "no messages" in nothing.stderr) == (1, [], True)


def test_a_file_is_due_once_it_is_quiet_and_again_when_it_changes(tmp_path, monkeypatch):
    old, live = tmp_path / "old.txt", tmp_path / "live.txt"
    old.write_text("Old")
    os.utime(old, (0, time.time() - DAY))
    live.write_text("Live")
    files = QuietFiles((tmp_path,), 60)
    due = files.due()
    assert list(due) == [str(old)]
    files.mark_handled(due)
    old.write_text("Old, continued")
    assert files.due() == {}
    later = time.time() + 61
    monkeypatch.setattr(time, "time", lambda: later)
    assert files.due().keys() == {str(old), str(live)}


def test_watching_files_what_arrives_and_a_dry_run_lists_the_rest(service, tmp_path):
    def not_filed():
        result = service.cli("add", "--watch", tmp_path, "--wiki", "Watched", "--dry-run", "--json")
        return [one["title"] for one in json.loads(result.stdout)]

    log = tmp_path / "talk.json"
    log.write_text(as_json({"title": "First", "messages": TALK}))
    assert not_filed() == ["First"]
    command = [*service.command, "add", "--watch", tmp_path, "--wiki", "Watched", "--quiet-for", "0.2"]
    with subprocess.Popen(command, env=service.environment, stdout=subprocess.PIPE, text=True) as watcher:
        deadline = threading.Timer(60, watcher.kill)
        deadline.start()
        try:
            assert watcher.stdout.readline().startswith("1 new.")
            log.write_text(as_json({"title": "First", "messages": [*TALK, {"role": "user", "content": "Thanks."}]}))
            assert watcher.stdout.readline().startswith("1 extended.")
        finally:
            deadline.cancel()
            watcher.terminate()
    (tmp_path / "second.md").write_text("# Second\nThe kiln is hot.")
    assert not_filed() == ["Second"]
