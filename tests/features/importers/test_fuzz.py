"""Whatever a file holds, reading it gives conversations that can be stored, and problems. It never raises."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.features.importers.samples import FILES, as_lines, read, zipped
from wikifold.base.folders import zstd
from wikifold.wiki.transcripts.conversation import Conversation

ODD_VALUES = [None, True, -1, 1e300, 10**30, float("nan"), "", "\ud800", "x" * 600, "9" * 400, "²", [], [[]], {}, [{}]]
ODD_VALUES += [{"role": []}, {"type": {}, "text": 1}, "0001-01-01T00:00:00+14:00", "9000-12-31T23:59:59-23:00"]
PIECES = [*'{}[]",:\\\n <>*#`-', "-->", "00:01", "<v ", "```", "---\n", "User: ", "\ue200", "\ue201", "\x00", "&#", "é"]
SEEDS = [text.encode() for text in FILES.values()]
SEEDS += [zipped({"a/2026-01-01.json": FILES["slack"], "b.zip": zipped({"c": FILES["srt"]})}), zstd.compress(SEEDS[0])]


def check(content):
    conversations, problems = read(content)
    assert conversations or problems
    if content[:2] not in (b"PK", b"\x28\xb5", b"\x1f\x8b"):  # outside an archive, this hides a reader's fault
        assert not any("can't be read" in problem.reason for problem in problems)
    for one in conversations:
        assert Conversation.model_validate_json(one.model_dump_json()) == one
    for problem in problems:
        str(problem).encode()


def with_each_field_replaced(value, odd):
    yield odd
    if isinstance(value, dict):
        for key, inner in value.items():
            yield {other: kept for other, kept in value.items() if other != key}
            yield from (value | {key: changed} for changed in with_each_field_replaced(inner, odd))
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from ([*value[:index], one, *value[index + 1 :]] for one in with_each_field_replaced(inner, odd))


@pytest.mark.parametrize("name", [name for name, text in FILES.items() if text[0] in "[{"])
def test_any_field_may_hold_anything(name):
    text = FILES[name]
    is_lines = text.endswith("\n")
    value = [json.loads(line) for line in text.splitlines()] if is_lines else json.loads(text)
    for changed in {json.dumps(one) for odd in ODD_VALUES for one in with_each_field_replaced(value, odd)}:
        lines = json.loads(changed) if is_lines else None
        check(as_lines(*lines).encode(errors="backslashreplace") if isinstance(lines, list) else changed)


@settings(max_examples=600)
@given(
    st.sampled_from(SEEDS),
    st.lists(
        st.tuples(
            st.integers(0, 999), st.integers(0, 8), st.binary(max_size=4) | st.sampled_from(PIECES).map(str.encode)
        ),
        min_size=1,
        max_size=5,
    ),
)
def test_any_bytes_may_be_damaged(data, edits):
    for place, length, replacement in edits:
        start = place * len(data) // 1000
        data = data[:start] + replacement + data[start + length :]
    check(data)
