import json
import os
import tracemalloc

import pytest

from tests.features.importers.samples import (
    ANSWER,
    FILES,
    QUESTION,
    TALK,
    as_json,
    as_lines,
    chatgpt,
    only,
    read,
    split,
    texts,
    zipped,
)
from wikifold.base import limits
from wikifold.features.importers import source
from wikifold.features.importers.files import read_path

SAVED = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-be"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n\n" + text.replace("\n", "\n\n")).encode(),
    "zipped": lambda text: zipped({"Outer/file": text}),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_reads_the_same_however_it_was_saved(name):
    clean = only(FILES[name])
    assert texts(clean) == [QUESTION, ANSWER]
    assert {way: only(save(FILES[name])) for way, save in SAVED.items()} == dict.fromkeys(SAVED, clean)


@pytest.mark.parametrize("around", ["```json\n{}\n```\n", "// saved on Monday\n{}"])
def test_json_copied_from_a_chat_is_still_json(around):
    assert only(around.format(FILES["chatgpt"])) == only(FILES["chatgpt"])


def test_odd_characters_cost_nothing_else():
    log = '{"role": "user", "content": "caf\\udce9 one\u2028two\\u0000"}'
    assert texts(only(log)) == ["caf\ufffd one\u2028two"]


def test_a_guessed_code_page_is_named():
    (conversation,), (notice,) = read(QUESTION.encode("cp1252"))
    assert (texts(conversation), notice.notice, "read as Windows-1252" in notice.reason) == ([QUESTION], True, True)
    assert read(QUESTION.encode("utf-16"))[1] == []


def test_the_first_accent_may_come_late():
    assert texts(only("word " * 100_000 + "café"))[0].endswith("café")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no messages"),
        ("[]", "no messages"),
        ('[{"a"', "not valid JSON at line 1"),
        ("{'role': 'user'}", "not valid JSON"),
        ("[" * 10**5, "nested too deeply"),
        ('{"a":' * 10**5, "nested too deeply"),
        ('{"a": ' + "1" * 10**4 + "}", "too long"),
        ('{"name": "left-pad", "version": "1"}', "this JSON (with name, version) is in no format"),
        ('[{"author": "Tolstoy", "text": "All happy families"}]', "no format"),
        ('{"mapping": {"a": "b"}}', "no format"),
        ("[1, 2, 3]", "no format"),
        ('["a", "b"]', "no format"),
        ("null", "no format"),
        (b"%PDF-1.4\n%\xe2\xe3", "not text (application/pdf)"),
        (zipped({"a.txt": "Hello"})[:-30], "can't be read"),
        (zipped({}), "holds no conversations"),
        (zipped({"a.zip": zipped({"b.zip": zipped({"c.zip": zipped({"d.txt": "Hello"})})})}), "nested only 3 deep"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_what_cannot_be_read_is_refused_by_name(content, cause):
    conversations, (problem,) = read(content, "thing")
    assert (conversations, problem.where.startswith("thing")) == ([], True)
    assert cause in problem.reason


@pytest.mark.parametrize("chunk", [4096, 2**18])
@pytest.mark.parametrize("layout", ["compact", "indented", "lines"])
@pytest.mark.parametrize("damage", [lambda text: text[:90], lambda text: text.replace('"mapping"', "mapping")])
def test_a_damaged_entry_costs_only_itself(layout, damage, chunk, monkeypatch):
    monkeypatch.setattr(source, "_CHUNK", chunk)
    entries = [json.dumps(chatgpt(f"c{n}"), indent=2 if layout == "indented" else None) for n in range(40)]
    for broken in (0, 20):
        entries[broken] = damage(entries[broken])
    conversations, problems = read("\n".join(entries) if layout == "lines" else f"[{','.join(entries)}]")
    assert [one.external_id for one in conversations] == [f"chatgpt:c{n}" for n in range(40) if n % 20]
    assert [problem.notice for problem in problems] == [False, False]


def test_a_download_that_was_cut_off_gives_what_it_has():
    conversations, (problem,) = read(as_json([chatgpt("a"), chatgpt("b")])[:-40])
    assert (len(conversations), "not valid JSON" in problem.reason) == (1, True)


def test_an_entry_over_the_limit_costs_only_itself(monkeypatch):
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 2**20)
    conversations, (problem,) = read([chatgpt("a", words=["word " * 300_000]), chatgpt("b")])
    assert ([one.external_id for one in conversations], "limit of 1 MiB" in problem.reason) == (["chatgpt:b"], True)


def test_reading_stops_after_too_much_damage():
    _, problems = read(as_lines({"messages": TALK}) + "{oops\n" * 5000)
    assert "stopped reading after 1,000" in problems[-1].reason


def test_what_archives_unpack_to_is_limited_in_all(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10**6)
    inner = zipped({"a.txt": "word " * 120_000})
    conversations, (problem,) = read(zipped({"1.zip": inner, "2.zip": inner}))
    assert (len(conversations), "more than its limit of 1 MB" in problem.reason) == (1, True)


def test_a_folder_gives_its_conversations_and_names_what_it_passed_over(tmp_path):
    session = "8b7fcd89-94d5-4cb5-8ee2-da8805b15c80"
    files = {
        f"project/{session}.jsonl": FILES["claude code"],
        f"project/{session}/tool-results/out.txt": "Output",
        "project/memory/MEMORY.md": "Remembered",
        "calls/a.transcript.vtt": FILES["webvtt"],
        "calls/a.cc.vtt": FILES["webvtt"],
        "NOTES.TXT": "The kiln is hot.",
        "README.md": "About this folder",
        "script.py": "print(1)",
        "package.json": '{"name": "x"}',
        ".git/HEAD": "ref",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to(tmp_path)
    conversations, (unknown, passed_over) = split(read_path(tmp_path))
    assert [one.title for one in conversations] == ["NOTES", "a", QUESTION]
    assert unknown.where.endswith("package.json")
    assert "2 other files (README.md, script.py)" in passed_over.reason
    assert "No such file" in next(read_path(tmp_path / "absent")).reason


def test_memory_does_not_grow_with_the_export(tmp_path):
    path = tmp_path / "conversations.json"
    path.write_text(json.dumps([chatgpt(f"c{n}", words=["word " * 4000]) for n in range(1500)]))
    only(FILES["chatgpt"])  # loads the decoder's tables
    tracemalloc.start()
    count = sum(1 for _ in read_path(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (count, peak < path.stat().st_size / 3) == (1500, True)
