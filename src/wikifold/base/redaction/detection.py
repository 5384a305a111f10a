"""Every way of finding a secret, in one pass."""

import re
from collections.abc import Callable, Iterator

from wikifold.base.language.sentences import possible_ends
from wikifold.base.redaction.assignments import assigned_secret, secrets_in_tables, trimmed
from wikifold.base.redaction.cues import UUID, Cue, Look, find_cues, look_of
from wikifold.base.redaction.formats import RULES
from wikifold.base.redaction.spans import Span

_CLUES = [(clue, rule) for rule in RULES for clue in rule.clues]
_MAX_REPEATED_VALUES = 50  # each costs a search of the text

_CHARACTERS_AFTER, _CHARACTERS_BEFORE, _LINES_BELOW = 140, 60, 6

_CHARACTER = r"""[^\s"'`|<>“”„‘’«»\u0e00-\u0e7f\u3000-\uffef]"""
# Only a run with a digit or a symbol in it is worth judging.
_RUN = re.compile(rf"(?<!{_CHARACTER})(?={_CHARACTER}*?(?:[\d@#$%^&]|[a-z][A-Z]\w{{14}})){_CHARACTER}{{4,}}+")
_LABELLED = re.compile(r"[(*]*[A-Za-z][A-Za-z_.@-]*[:/,%](?=[^/=]{6})")
_SETTING = re.compile(r"(?:[a-z_.:,!-]+|[A-Z_]+)=(?!=)")
_CLAUSE_END = re.compile(r"[,;，]\s|\s(?:and|but|while|so)\s")
# What ties a value to a word before it: a sign, a quote, or a small word in one of several languages.
_TIE = re.compile(
    r"""(?:[:：=→—–("'`“„‘«|]|[-=]>|\s-|\*\*|[是为為成はがを는은]
        |\b(?:is|was|are|be|been|now|to|as|with|use|using|try|it's|it’s|its|reads|becomes?|became|remains|enter|type
        |ist|lautet|auf|est|sera|es|era|é|para|è|är|er|je|naar|là|adalah|это|на|теперь|\d))\s{0,3}\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_TIE_AFTER = re.compile(r"""["'`”’»)*]*\s(?:is|was|as|for|ist|als|est|es|como|[-=—–]|<-)\s""", re.IGNORECASE)
# After one of these a value is what the secret belongs to, or a thing of another kind.
_OTHER_THING = re.compile(
    r"""(?:\b(?:for|on|in|of|at|by|via|under|für|pour|de|sur|del|do|voor|для|от)(?:[ ](?:the|our|my))?[ ]
        |\b(?:sen[dt]|g[ia]ven?|(?:e?mail|hand|forward|assign|issu|leak|expos|mov|migrat)ed|belongs?|access|due)
            (?:[ ]\w+){0,2}[ ]to[ ]|\bshared?[ ]with[ ]
        |(?:\b|_)(?:commit|hash|sha\d*|digest|checksum|fingerprint|id|number|ticket|issue|order|version|build|branch|tag
        |user|username|login|ssid|project|bucket|instance|ssh-\w+|named?|called|host|email|model|serial|client|tenant)\W{0,2}
        (?:[ ]is)?[ ]?)["'`(]?\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_ASIDE = re.compile(r" \([^()]*\)")
_NEW_SUBJECT = re.compile(r"(?:the|my|our|your|his|her|their|an?|i|we|he|she|they)\b|\w+(?: \w+)?(?::| is\b| was\b)")
_SAME_SUBJECT = re.compile(
    r"\W*(?:(?:it|it's|it’s|its|that|that's|which|this|here|the|new|old|one|is|was|now|has|been|should|be|set|changed"
    r"|to|try|use|then|sure|yes|ok|a|answer|value|default|confirm|repeat|retype)\b\W*)*",
    re.IGNORECASE,
)
# A name and then the value: `admin / …`, `root:…`, "with ana and …", `("ana", "…")`.
_PAIR = re.compile(
    r"""(?:\w[`"']?\ /\ [`"']?|[A-Za-z][:/%,]|\bwith\ \S+\ and\ |\w["'],\ ?["']|\(\w+,\ )\Z""", re.VERBOSE
)
_ANNOUNCES_VALUE = re.compile(r"(?:[:：?=]|\bis|\bbelow\.?|\bfollows\.?)[\s*]*\Z")
_ALONE = re.compile(
    r"""[\s>*`"'•-]*(?:[\w -]{1,24}[:：=][\s*`"']*|(?:it|that)(?:'s|’s| is| was)(?: now)? )?""", re.IGNORECASE
)
_ARTICLE = re.compile(r"\b(?:the|my|our|your|his|her|their|new|das|mein|le|mon|la|el|mi)\b", re.IGNORECASE)
_VALUE_ABOVE = re.compile(r"""- value: ["']?([^\s"']+)["']?\s+name: ["']?\Z""")
_WRAPPED = re.compile(r"""["']? ?:?= ?(?:new )?[\w.:]{1,60}\(b?["']([^\s"']{1,200})["']""")
_WIRELESS = re.compile(r"wi-?fi|wlan|ssid|network|router", re.IGNORECASE)
_ONE_WORD = re.compile(r"[\s*-]*+(?:\w+: )?[\w.@-]+\s*")
_ENDS_LINE = re.compile(r"""[ \t*`"'.,]*(?:\r?\n|\Z)""")


def detect(text: str, is_clear: Callable[[int, int], bool]) -> list[tuple[Span, str]]:
    """Each secret's span and kind, with overlaps. A cue counts only if `is_clear` of the markers in the text."""
    lowered = text.replace("İ", "I").lower()  # the one letter whose lower case is longer
    rules = dict.fromkeys([rule for clue, rule in _CLUES if clue in lowered])
    secrets = [(span, rule.kind) for rule in rules for span in rule.spans(text)]
    cues = sorted(cue for cue in find_cues(text, lowered) if is_clear(cue.start, cue.end))
    value_end = 0
    for cue in cues:
        if cue.end < value_end:  # it is a part of the last cue's value
            continue
        span, is_settled = assigned_secret(text, cue)
        value_end = span[1] if span else value_end
        spans = [*([span] if span else []), *(_wrapped_secrets if is_settled else _nearby_secrets)(text, cue)]
        secrets += [(span, _marker_kind(cue.kind)) for span in spans]
    secrets += [(span, _marker_kind(kind)) for span, kind in secrets_in_tables(text, cues)] if cues else []
    return [*secrets, *_repeats(text, secrets)] if secrets else secrets


def _marker_kind(cue_kind: str) -> str:
    return "secret" if cue_kind in ("token", "key") else "password"


def _repeats(text: str, secrets: list[tuple[Span, str]]) -> Iterator[tuple[Span, str]]:
    """Other occurrences of the secrets that were found, since one may be repeated with no cue beside it."""
    kinds = {text[start:end]: kind for (start, end), kind in secrets if 7 <= end - start <= 200}
    for value in [value for value in kinds if look_of(value) >= Look.LIKELY][:_MAX_REPEATED_VALUES]:
        position = 0
        while (start := text.find(value, position)) >= 0:
            position = start + len(value)
            if not re.search(r"\w", text[start - 1 : start] + text[position : position + 1], re.ASCII):
                yield (start, position), kinds[value]


# Secrets that stand near a cue. The more a value looks like a secret, the less must tie it to the cue.


def _nearby_secrets(text: str, cue: Cue) -> Iterator[Span]:
    line_start = max(
        text.rfind("\n", max(cue.start - _CHARACTERS_BEFORE, 0), cue.start) + 1, cue.start - _CHARACTERS_BEFORE
    )
    line_end = text.find("\n", cue.end, cue.end + _CHARACTERS_AFTER)
    for start, end, look in _candidate_values(
        text, cue.end, line_end if line_end >= 0 else cue.end + _CHARACTERS_AFTER
    ):
        if _belongs_after(text, cue, start, end, look):
            yield start, end
    if cue.kind == "key" or (cue.is_vague and cue.kind != "password"):
        return
    for start, end, look in _candidate_values(text, line_start, cue.start):
        if end < cue.start and _belongs_before(text, cue, start, end, look):
            yield start, end
    if cue.kind == "login" or cue.is_vague:
        if text[cue.start : max(line_end, 0)].lower().rstrip("*\r") in ("creds:", "credentials:", "login:"):
            yield from _secrets_below(text, cue, line_end + 1, announced=True)
        return
    if (above := _VALUE_ABOVE.search(text, max(cue.start - 200, 0), cue.start)) and look_of(above[1]) >= Look.LIKELY:
        yield above.span(1)
    if line_end >= 0:
        rest = text[cue.end : line_end]
        yield from _secrets_below(
            text, cue, line_end + 1, announced=not rest.strip(" \r*`") or bool(_ANNOUNCES_VALUE.search(rest))
        )


def _wrapped_secrets(text: str, cue: Cue) -> Iterator[Span]:
    """The secret in a call whose result code assigns to the cue: `password = crypt('…')`."""
    call = _WRAPPED.match(text, cue.end) if cue.kind in ("password", "token") else None
    if call and look_of(call[1]) >= _minimum_look(cue, tied=True):
        yield call.span(1)


def _belongs_before(text: str, cue: Cue, start: int, end: int, look: Look) -> bool:
    between = text[end : cue.start]
    if possible_ends(between) or _OTHER_THING.search(text, max(start - 30, 0), start):
        return False
    if cue.kind == "login" or cue.is_vague:
        return look == Look.STRONG and bool(_TIE_AFTER.match(between))
    is_commented = between[:1] in "\"'" and bool(re.search(r"\s(?:#|//|--) ", between))
    is_tied = is_commented or bool(_TIE_AFTER.match(between) and _ARTICLE.search(between))
    is_plain_id = UUID.fullmatch(text, start, end) or (look == Look.RANDOM and end - start < 24)
    return look >= _minimum_look(cue, tied=is_tied) and (is_tied or not is_plain_id)


def _candidate_values(text: str, start: int, limit: int) -> Iterator[tuple[int, int, Look]]:
    """The possible secrets that begin in this range. Of `name=value` and `user:value`, only the value counts."""
    for run in _RUN.finditer(text, start, limit + 300):
        if run.start() >= limit:
            break
        first, last = run.span()
        if last == limit + 300:
            last = whole.end() if (whole := _RUN.match(text, first, first + 4000)) else last
        first, last = trimmed(text, first + (text[first] == "("), last)
        first = setting.end() if (setting := _SETTING.match(text, first, last)) else first
        look = look_of(text[first:last])
        if look > Look.NOTHING and look != Look.RANDOM and (label := _LABELLED.match(text, first, last)):
            first, look = label.end(), look_of(text[label.end() : last])
        if look > Look.WORD and text[first] != "[":
            yield first, last, look


def _minimum_look(cue: Cue, *, tied: bool) -> Look:
    if cue.kind in ("token", "key"):
        return Look.RANDOM
    return Look.LIKELY if tied else Look.STRONG


def _belongs_after(text: str, cue: Cue, start: int, end: int, look: Look) -> bool:
    between, value = text[cue.end : start], text[start:end]
    without_asides = _ASIDE.sub("", between)
    sentence_ends = possible_ends(without_asides)
    *earlier_clauses, clause = _CLAUSE_END.split(without_asides[max(sentence_ends, default=0) :])
    may_change_subject = sentence_ends or (earlier_clauses and _NEW_SUBJECT.match(clause))
    has_subject = not may_change_subject or bool(_SAME_SUBJECT.fullmatch(clause))
    is_other = bool(_OTHER_THING.search(between[-40:])) and not (look == Look.STRONG and re.search(r"[!$%^&*]", value))
    is_tied = has_subject and not is_other and bool(_TIE.search(between[-12:]) or not clause.strip())
    is_paired = not sentence_ends and bool(_PAIR.search(text, max(start - 60, 0), start)) and not value.isupper()
    if cue.kind == "login" or cue.is_vague or (cue.kind == "key" and between.startswith(("=(", "("))):
        if sentence_ends or is_other or look == Look.RANDOM:
            return is_tied and look == Look.RANDOM and len(between) < 4 and not UUID.fullmatch(value)
        is_paired |= text.endswith(("nlock", "ecrypt", "protected"), 0, cue.end) and between.endswith(" with ")
        return (look == Look.STRONG and (is_tied or is_paired)) or (look == Look.LIKELY and is_paired)
    if cue.kind == "key":
        if is_tied and look >= Look.LIKELY and _WIRELESS.search(text, max(cue.start - _CHARACTERS_BEFORE, 0), start):
            return True
        is_random = look == Look.RANDOM and len(value) > 20 and not UUID.fullmatch(value)
        if is_random and not is_other and not value.islower() and len(between) < 20:
            return True
        return is_tied and (is_random or (look == Look.STRONG and bool(re.search(r"[!$%^&*]", value))))
    if cue.kind == "token":
        is_plain_id = UUID.fullmatch(value) or not has_subject
        return (look == Look.RANDOM and not is_other and not is_plain_id) or (look >= Look.STRONG and is_tied)
    if look == Look.NUMBER:
        is_long = len(value) >= (4 if cue.kind == "pin" else 6) and not re.match(r" [a-z]+s\b", text[end : end + 20])
        return is_tied and is_long and not re.fullmatch(r"(?:19|20)\d\d", value)
    if look == Look.STRONG:
        return not is_other and len(sentence_ends) < 2
    if text.endswith("words", 0, cue.end) and re.search(r"\b(?:use|using|with|to) \Z", between):
        return False  # about passwords in general
    return look >= Look.LIKELY and (
        is_tied or is_paired or (between.endswith(" from ") and text.startswith(" to ", end))
    )


def _secrets_below(text: str, cue: Cue, position: int, *, announced: bool) -> Iterator[Span]:
    """Values on lines of their own. Unless the cue's line announces them, they must refer back to it or be strong."""
    for _ in range(_LINES_BELOW):
        line = text[position : position + 4000].partition("\n")[0]
        alone = _ALONE.match(line)
        assert alone
        is_bare = not any(map(str.isalpha, alone[0]))
        refers_back = not is_bare and bool(_SAME_SUBJECT.fullmatch(alone[0]))
        minimum = _minimum_look(cue, tied=announced or refers_back)
        spans = [
            (start, end)
            for start, end, look in _candidate_values(text, position, position + min(alone.end() + 1, len(line)))
            if (
                look >= minimum
                or (announced and look == Look.NUMBER and (cue.kind == "pin" or (end - start >= 6 and is_bare)))
            )
            and (announced or refers_back or is_bare)
            and _ENDS_LINE.match(text, end)
            and not _OTHER_THING.search(alone[0])
        ]
        yield from spans
        is_short = announced and bool(_ONE_WORD.fullmatch(line))  # such as the user's name
        if not (spans or is_short or "[redacted " in line) and line.strip(" \r`~"):
            break
        position += len(line) + 1
