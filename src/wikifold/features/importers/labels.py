"""Finds the lines of a pasted conversation that say who speaks, and tells a name from other words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from wikifold.base.language.english import word_set
from wikifold.base.text import one_line
from wikifold.wiki.transcripts.conversation import known_role

_CLOCK = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d{1,3})?(?:\s?[AaPp][Mm])?"
_STAMP = rf"(?:\d[\d/.-]{{5,9}},?[ T])?{_CLOCK}Z?"
_COLON = r"(?::(?:\s+|$)|：\s*)"
_BOLD = r"(?:\*\*|__)"
_EMOJI = r"(?:[\u2600-\u27bf\U0001f300-\U0001faff][^\w\s]{0,4}\s?)?"
_NAME = r"(?P<name>[^:：*\[\]]{1,120}?)"
# In the order in which they are trusted. Each matches up to where the speech begins.
_STYLES = {
    style: re.compile(pattern)
    for style, pattern in {
        "said": rf"(?:#{{1,6}} |\*\*)?{_NAME} (?i:said)(?::\*\*|\*\*:|:)\s*",
        "heading": rf"#+\s[^\w(]{{0,8}}(?P<name>\w[^:：*]{{0,60}}?)(?:\s[-–—·(]\s?(?P<at>{_STAMP})\)?)?[\s:：*]*$",
        "time first": rf"[\[(]?(?P<at>{_STAMP})[\])]?\s(?:[-–]\s)?\s*(?:\*\*)?{_NAME}(?:\*\*)?:(?:\*\*)?(?:\s+|$)",
        "time after": rf"(?:\*\*)?{_NAME}(?:\*\*)?\s+(?:[\[(](?P<at>{_STAMP})[\])](?:\*\*)?:?\s*|{_STAMP}$)",
        "bold": rf"{_EMOJI}{_BOLD}{_EMOJI}{_NAME}(?:[:：]{_BOLD}|{_BOLD}(?:[:：]|$))\s*",
        "colon": rf"{_EMOJI}{_NAME}\s*{_COLON}",
    }.items()
}
_OTHER_ROLE_LABELS = dict.fromkeys(("response", "chat gpt", "github copilot"), "assistant")
_TIMED = ("time first", "time after")
_FENCE = re.compile(r"(`{3,}|~{3,})[^`]*$")
_MODEL = re.compile(r"\W*model\b", re.IGNORECASE)
_CODE_INDENTS = ("    ", "\t")
_PREAMBLE_CHARACTERS = 3_000
_LABEL_CHARACTERS = 160

_MAX_NAME_CHARACTERS = 60
_MAX_NAME_WORDS = 6
_ASIDE = re.compile(r"[(\[].*[)\]]$")  # (she/her), [Acme]
_PERSONS_NAME = re.compile(r"[^\W\d][\w .,'’&@/-]*")
_PARTICLES = word_set("""van von der den de del della di da dos du la le bin ibn al el of the and &""")
_NOT_PEOPLE = word_set(
    """abstract action agenda args attendees author background bcc caution cc cons conclusion context created date
    decision decisions default description details duration edit e.g. error example examples exported fix fixme
    format from goal hint http https id important info input ingredients issue items key link links location
    method model name nb next note notes objective option options output overview parameters participants
    problem pros ps p.s. reason reference references result results returns see sent solution source sources
    status step steps subject summary tags time tip tips title tldr to todo topic total type update updated url
    usage version warning when where who why"""
)


def bare_name(label: str) -> str:
    return _ASIDE.sub("", label).strip()


def is_name(label: str) -> bool:
    """Whether a label could be a person's name. Only its place in the file can confirm that it is."""
    if len(name := bare_name(label)) > _MAX_NAME_CHARACTERS or not _PERSONS_NAME.fullmatch(name):
        return False
    words = name.split()
    if len(words) > _MAX_NAME_WORDS or _is_field(name):
        return False
    is_capitalised = all(not word.islower() or word in _PARTICLES for word in words)
    return is_capitalised or (name.islower() and len(words) <= 2) or known_role(name) is not None


def _is_field(label: str) -> bool:
    """Whether a label names a field, such as `Date`, `Step 2` or `Action Items`."""
    words = label.lower().split()
    return bool(words) and (words[0] in _NOT_PEOPLE or words[-1] in _NOT_PEOPLE)


@dataclass(frozen=True)
class Label:
    line: int
    role: str
    name: str | None
    rest: str  # what is said on the label's own line
    at: str | None
    is_heading: bool


def unfenced(lines: list[str]) -> Iterator[tuple[int, str]]:
    """The lines outside code, numbered and stripped. A fence that is never closed hides nothing."""
    fence = ""
    inside: list[tuple[int, str]] = []
    for number, line in enumerate(map(str.strip, lines)):
        match = _FENCE.match(line)
        if fence and match and line.startswith(fence) and not line.strip(fence[0]):
            fence, inside = "", []
        elif fence:
            inside.append((number, line))
        elif match:
            fence = match[1]
        else:
            yield number, line
    yield from inside


def find_labels(lines: list[str]) -> list[Label]:
    """The speaker labels of the one style that a text keeps to. Empty if the text is not a conversation."""
    by_style = defaultdict(list)
    margin = min((len(line) - len(line.lstrip()) for line in lines if line.strip()), default=0)
    for number, line in unfenced(lines):
        if not _may_be_label(line) or lines[number][margin:].startswith(_CODE_INDENTS):
            continue
        for style, pattern in _STYLES.items():
            if (match := pattern.match(line, 0, _LABEL_CHARACTERS)) and (
                label := _parse_label(number, line, match, style)
            ):
                by_style[style].append(label)
                break
    candidates = [(style, labels) for style in _STYLES if (labels := _without_model_field(by_style[style], lines))]
    for style, labels in candidates:
        roles = [label for label in labels if not label.name]
        if _has_both_roles(roles) and _opens_near_top(roles, lines):
            # Among User and Assistant, another label is part of a reply, unless it is there as often as they are.
            counts = Counter(label.name for label in labels)
            regular = max(counts[None] // 2, 3) if style != "heading" else len(lines)
            return [label for label in labels if not label.name or counts[label.name] >= regular]
        if _are_people(style, labels, lines):
            return labels
    mixed = sorted(
        (label for _, labels in candidates for label in labels if not label.name), key=lambda label: label.line
    )
    is_one_turn = len(mixed) == 1 and not any(map(str.strip, lines[: mixed[0].line]))
    is_chat = _has_both_roles(mixed) or (is_one_turn and _is_spoken(mixed) and not mixed[0].is_heading)
    return mixed if is_chat and _opens_near_top(mixed, lines) else []


def _may_be_label(line: str) -> bool:
    """Whether a line has a mark that some style of label needs. Most lines of prose have none."""
    return ":" in line or "：" in line or "**" in line or "__" in line or line.startswith("#")


def _parse_label(number: int, line: str, match: re.Match[str], style: str) -> Label | None:
    name = one_line(match["name"])
    role = known_role(bare_name(name)) or _OTHER_ROLE_LABELS.get(name.lower())
    if not (role or is_name(name)) or (style == "heading" and len(line) > _LABEL_CHARACTERS):
        return None
    at = match.groupdict().get("at")
    return Label(number, role or "user", None if role else name, line[match.end() :], at, style == "heading")


def _without_model_field(labels: list[Label], lines: list[str]) -> list[Label]:
    """The labels without a lone `Model`. That is a speaker in Gemini's chats, but more often a field or section."""
    models = [label for label in labels if label.role == "assistant" and _MODEL.match(lines[label.line])]
    is_speaker = len(models) != 1 or (models[0] is labels[-1] and len(labels) == 2)
    return labels if is_speaker else [label for label in labels if label is not models[0]]


def _has_both_roles(labels: list[Label]) -> bool:
    return {label.role for label in labels} >= {"user", "assistant"}


def _is_spoken(labels: list[Label]) -> bool:
    return any(label.role in ("user", "assistant") for label in labels)


def _opens_near_top(labels: list[Label], lines: list[str]) -> bool:
    """Whether the first label comes early in the text. An article that quotes an exchange is still an article."""
    before = sum(map(len, lines[: labels[0].line]))
    return before <= max(sum(map(len, lines)) // 2, 300)


def _are_people(style: str, labels: list[Label], lines: list[str]) -> bool:
    turns = Counter((label.name or label.role).casefold() for label in labels)
    if not _opens_near_top(labels, lines) or not _is_spoken(labels):
        return False
    if style == "heading":  # as in `## Ana` and `## Claude`; without a role, repeated headings are only sections
        return len(turns) == 2 and len(labels) > 2 and any(label.role == "assistant" for label in labels)
    is_first = not any(map(str.strip, lines[: labels[0].line]))
    if style in _TIMED and (len(turns) < len(labels) or is_first):
        return True
    if len(turns) < 2:
        return False
    returning = sum(count for count in turns.values() if count > 1)
    speeches = [label.rest or next(filter(str.strip, lines[label.line + 1 : label.line + 4]), "") for label in labels]
    sentences = sum(text.rstrip().endswith(tuple(".?!…。？！")) or len(text.split()) > 3 for text in speeches)
    unlabelled = sum(1 for line in lines[labels[0].line :] if line.strip()) - len(labels)
    if returning * 3 >= len(labels):
        # People take turns. Sections of a document repeat too, but further apart and in any order.
        take_turns = all(label.name != following.name for label, following in pairwise(labels))
        is_dense = sum(map(len, lines[: labels[0].line])) < _PREAMBLE_CHARACTERS and unlabelled <= len(labels) * 10
        return (take_turns and len(turns) == 2) or (is_dense and (sentences * 4 >= len(labels) or len(turns) == 2))
    # Nobody speaks twice, as in a list of settings or a glossary. Then it must be short, and all of it speech.
    return len(labels) <= 6 and sentences * 2 >= len(labels) and unlabelled <= len(labels)
