"""WebVTT and SRT captions, as Zoom, Teams and YouTube write them."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

from wikifold.base.folders import File
from wikifold.base.text import one_line
from wikifold.features.importers.labels import is_name
from wikifold.features.importers.reader import DraftConversation, Format, date_in_name, title_from_name, turn
from wikifold.features.importers.source import SourceFile

_TIME = r"(?:\d{1,3}:)?\d{1,2}:\d{1,2}(?:[.,:]\d{1,3})?"
_TIMING = re.compile(rf"[ \t]*({_TIME})[ \t]*--?>[ \t]*({_TIME})")
_HEADER = re.compile(r"\s*webvtt\b", re.IGNORECASE)
_COMMENT = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
_CUE_ID = re.compile(r"\d+|[0-9a-f-]{8,}(?:/\d+)?-\d+", re.IGNORECASE)
_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?\s++([^<>]*+)>", re.IGNORECASE)
_TAG = re.compile(
    r"</?(?:[biuvc]|font|span|lang|ruby|rt|br)(?:[.\s/][^<>]*+)?>|<[\d:.]++>|\{\\[^{}]*+\}", re.IGNORECASE
)
_LABEL = re.compile(r"(?:>>|-)?\s*([^:：]{1,120})(?::(?:\s+|$)|：\s*)")
# Speech with no change of speaker is still cut into messages, so that a citation leads to a place in it.
_MESSAGE_CHARACTERS = 4_000
_LINES_BEFORE_FIRST_CUE = 5


@dataclass
class _Speech:
    speaker: str | None
    lines: list[str]
    length: int = 0


def _recognises(source: SourceFile) -> bool:
    opening = [line for line in source.head.split("\n") if line.strip()][:_LINES_BEFORE_FIRST_CUE]
    return bool(_HEADER.match(source.head)) or any(map(_TIMING.match, opening))


def _is_companion(file: File) -> bool:
    """Whether a file is Zoom's live captions, beside its better transcript of the same meeting."""
    stem = file.name[: -len(".cc.vtt")]
    return file.matches("*.cc.vtt") and any(f"{stem}.transcript.{end}" in file.folder.files for end in ("vtt", "VTT"))


def _read(source: SourceFile) -> Iterator[DraftConversation]:
    cues = list(_parse_cues(source.text))
    is_rolling = "<c>" in source.text or _repeats_lines(cues)
    voiced = [list(_voiced_lines(cue)) for cue in cues]
    parts = list(chain.from_iterable(voiced))
    if not any(speaker for speaker, _ in parts):
        parts = _labelled_lines([[line for _, line in cue] for cue in voiced])
    speeches: list[_Speech] = []
    for speaker, line in parts:
        last = speeches[-1] if speeches else None
        if is_rolling and last and last.lines[-1] == line:
            continue
        if (
            not last
            or speaker != last.speaker
            or last.length > _MESSAGE_CHARACTERS * (1 if _ends_sentence(last) else 2)
        ):
            speeches.append(last := _Speech(speaker, []))
        last.lines.append(line)
        last.length += len(line)
    turns = [turn("user", " ".join(speech.lines), name=speech.speaker) for speech in speeches]
    yield DraftConversation(turns, title_from_name(source.file), occurred_at=date_in_name(source.file))


def _ends_sentence(speech: _Speech) -> bool:
    return speech.lines[-1].endswith(tuple(".?!。？！"))


def _parse_cues(text: str) -> Iterator[list[str]]:
    """Each cue's lines. Cues are found by their timing, since the blank lines between them can be missing or extra."""
    cue: list[str] | None = None
    after_gap = in_comment = last_began_block = False
    for line in map(str.strip, text.split("\n")):
        if _TIMING.match(line):
            # The line before a timing is the new cue's id, not the old one's last words.
            if cue and not in_comment and (_CUE_ID.fullmatch(cue[-1]) or (last_began_block and not after_gap)):
                is_spoken_number = len(cue) == 1 and after_gap
                cue = cue if is_spoken_number else cue[:-1]
            if cue:
                yield cue
            cue, in_comment, last_began_block = [], False, False
        elif line and cue is not None:
            if after_gap:
                in_comment = bool(_COMMENT.match(line))
            if not in_comment:
                last_began_block = after_gap and (bool(cue) or bool(_CUE_ID.fullmatch(line)))
                cue.append(line)
        after_gap = not line
    if cue:
        yield cue


def _repeats_lines(cues: list[list[str]]) -> bool:
    """Whether the captions scroll, as automatic ones do: each cue opens with the last line of the one before."""
    repeats = sum(later[0] == earlier[-1] for earlier, later in pairwise(cues) if len(later) > 1)
    return repeats * 4 >= len(cues)


def _voiced_lines(cue: list[str]) -> Iterator[tuple[str | None, str]]:
    """Each line of plain text, with the speaker whose `<v>` tag it is in."""
    before, *tagged = _VOICE.split("\n".join(cue))
    for speaker, text in [("", before), *zip(tagged[::2], tagged[1::2], strict=True)]:
        name = one_line(html.unescape(speaker)) or None
        lines = map(one_line, html.unescape(_TAG.sub("", text)).split("\n"))
        yield from ((name, line) for line in lines if line)


def _labelled_lines(cues: list[list[str]]) -> list[tuple[str | None, str]]:
    """Each line with its speaker, by the `Name: words` convention: a speaker goes on until the next is named."""
    names = _find_speakers([cue for cue in cues if cue])
    parts: list[tuple[str | None, str]] = []
    speaker = None
    for line in chain.from_iterable(cues):
        if (label := _LABEL.match(line)) and label[1].strip() in names:
            speaker, line = label[1].strip(), line[label.end() :]
        if line:
            parts.append((speaker, line))
    return parts


def _find_speakers(cues: list[list[str]]) -> set[str]:
    opening = Counter(label[1].strip() for cue in cues if (label := _LABEL.match(cue[0])))
    anywhere = Counter(label[1].strip() for line in chain.from_iterable(cues) if (label := _LABEL.match(line)))
    # Zoom labels every cue, with whatever people call themselves. Elsewhere a label must look like a name.
    if opening.total() > max(len(cues) * 0.8, 1):
        habitual = {name for name, count in opening.items() if count > 1 or len(name.split()) < 5 or is_name(name)}
        return habitual | {name for name in anywhere if is_name(name) and name.isupper()}
    is_common = anywhere.total() * 4 >= len(cues)
    return {name for name, count in anywhere.items() if is_name(name) and (is_common or count > 1 or name.isupper())}


FORMAT = Format("captions", 100, _recognises, _read, _is_companion)
