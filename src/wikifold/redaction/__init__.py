"""Takes secrets out of text before it is stored or shown to a model. Nothing here uses the network.

The rules are our own: detect-secrets and its forks know no model provider's keys, and report lines, not spans.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from wikifold.redaction.private import drop_private

_PASSWORD_NAMES = "password|passwd|passphrase|pwd|passwort|contraseña|senha|mot de passe|密码|パスワード|(?<=_)pass"
_SECRET_NAMES = f"{_PASSWORD_NAMES}|secret|token|(?:api|access|secret|private|licen[cs]e)[ _-]?key"
_ASSIGNED = ("pass", "pwd", "secret", "token", "key", "contraseña", "senha", "密码", "パスワード")
_IS_PASSWORD = re.compile(f"pass|{_PASSWORD_NAMES}", re.IGNORECASE)
# Quoted, or up to a space. `&` and `;` end it only where another parameter or command follows.
_VALUE = (
    r"""(?:\\?"(?P<double>[^"\n]{4,300}?)\\?"|'(?P<single>[^'\n]{4,300})'"""
    r"""|`?(?P<secret>(?:[^\s"'`,;&\u3000-\uffef]|[;&](?![\w-]{1,40}=|[;&\s]|$)){4,300}))"""
)
# Between a name and its value: closing quotes and emphasis, a type, and then a sign or "is".
_SIGN = (
    r"""[\\"'`*\]]{0,3}(?P<sign>=(?!=)|: \w{1,12} = | ?(?::=?|：)\*{0,2}[ \t]{0,4}|[ \t]{1,20}=>?[ \t]{1,4}"""
    r"""|(?: (?:for|of|to|on)(?: [\w.'-]{1,30}){1,5}?)? (?:is(?: now)?|ist|es|est|é):? |[是は为][ ：:]{0,2})"""
)
_START = r"(?<![A-Za-z0-9_-])"

# What stands in for a secret in documentation and code, and is none.
_PLACEHOLDER = re.compile(
    r"""^(?:\[redacted|[<{(\[^]|\$[({]|\$[A-Za-z_]\w*\W?$(?<![!?])|%\w+%|%[s(]|[~.]{0,2}/(?-i:[a-z_.][a-z0-9_.-]*|Users)(?:/[\w.-]+)*/?$
        |(?:your|my|some|the|example|new|old|db|user)?[_-]?(?:[a-z_]*[_-])?
        (?:pass(?:word|wd|phrase)?|secret|token|key)(?:[_-]?here|[_-][a-z_-]+)?\W?$
        |(?:true|false|null|none|required|optional|string|hidden|prompt|stdin|undefined)$)
        |\{\{|x{4}|\*{3}|\.{3}|…""",
    re.IGNORECASE | re.VERBOSE,
)
_EXPRESSION = re.compile(r"[A-Za-z_][\w.]*[(\[]|[A-Za-z_]+(?:\.[A-Za-z_]\w*)+\W*$|\w+://")
_VARIABLE = re.compile(r"[a-z]+(?:_[a-z]+)+\d?\W*")
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]*(?:[-'’][a-z]+)*\W*|[\w-]{1,12}-[a-z]{3,}\W*|[\d.,:%-]{1,5}|[^\x00-\x7f].*")


def _always(_: re.Match[str], __: str) -> bool:
    return True


def _looks_random(_: re.Match[str], value: str) -> bool:
    return any(map(str.isdigit, value)) and "xxxx" not in value.lower()


def _is_real(_: re.Match[str], value: str) -> bool:
    return not _PLACEHOLDER.search(value)


def _is_assigned_secret(match: re.Match[str], value: str) -> bool:
    """`password: required` is prose and `token = lexer.next()` is code, but `PASSWORD=swordfish` is a password."""
    if _PLACEHOLDER.search(value):
        return False
    is_password = bool(_IS_PASSWORD.search(match["name"]))
    if not match["secret"]:  # it was quoted
        return is_password or (" " not in value and (len(value) >= 16 or not _PLAIN_WORD.fullmatch(value)))
    if _EXPRESSION.match(value) or (" =" in match["sign"] and _VARIABLE.fullmatch(value)):
        return False
    if match["sign"] == "=" and match["name"].isupper():
        return not value.isdigit() or is_password or len(value) >= 8
    if _PLAIN_WORD.fullmatch(value) or re.fullmatch(r"[A-Za-z_]{1,24}\W*", value):
        ends_line = not match.string[match.end() : match.end() + 200].partition("\n")[0].strip()
        is_setting = match["sign"] == "=" or (ends_line and value[-1].isalnum() and ":" in match["sign"])
        return is_password and is_setting and (value.isalnum() and len(value) >= 6)
    return is_password or (len(value) >= 8 and any(map(str.isdigit, value)))


def _is_random_setting(match: re.Match[str], value: str) -> bool:
    """Under a name that only may be a secret's, such as `MAILGUN_KEY`, the value must look like one."""
    mixed = len(re.findall(r"[A-Za-z]\d", value)) >= 2
    return len(value) >= 16 and mixed and _is_real(match, value) and not _EXPRESSION.match(value)


@dataclass(frozen=True)
class _Rule:
    kind: str
    clues: tuple[str, ...]  # lower case; looking for these is a hundred times quicker than the pattern
    pattern: str
    accept: Callable[[re.Match[str], str], bool] = _always

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern)


def _prefixed(kind: str, prefixes: str, rest: str) -> _Rule:
    """A key that announces itself by how it begins."""
    starts = prefixes.split()
    # The look behind comes second, so that the search can skip to the prefix.
    openings = "|".join(f"{start}(?<![A-Za-z0-9_-]{start})" for start in map(re.escape, starts))
    pattern = f"(?:{openings}){rest}"
    return _Rule(
        kind, tuple(start.lower() for start in starts), pattern, _always if kind == "AWS key" else _looks_random
    )


_RULES = [
    _Rule(
        "private key",
        ("private key",),
        # Without its last line, as far as the key's characters go.
        r"-{4,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
        r"(?:(?:(?!-{4,5} ?BEGIN )[\s\S]){0,20000}?-{4,5} ?END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
        r"|(?:(?:\s|\\n)*+[A-Za-z0-9+/=]{16,}+)+)",
    ),
    _Rule("JWT", ("eyj",), rf"{_START}eyJ[\w-]{{8,}}+\.eyJ[\w-]{{8,}}+\.[\w-]*+"),
    _prefixed("API key", "sk-ant-", r"[\w-]{20,}"),
    _prefixed("API key", "sk- xai- pplx- pcsk_ tvly-", r"(?=[\w-]{0,40}?[A-Za-z0-9]{16})[\w-]{20,}"),
    _prefixed("API key", "gsk_ hf_ r8_ npm_ dop_v1_ shpat_ shpss_ lin_api_ ntn_ dckr_pat_", r"[A-Za-z0-9_-]{27,}"),
    _prefixed("API key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", r"[A-Za-z0-9]{16,}"),
    _prefixed("API key", "AIza GOCSPX- ya29.", r"[\w-]{28,}"),
    _prefixed("API key", "SG.", r"[\w-]{16,}\.[\w-]{16,}"),
    _prefixed("AWS key", "AKIA ASIA", r"[A-Z0-9]{16}\b"),
    _prefixed("token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"\w{30,}"),
    _prefixed("token", "glpat- pypi-AgE hvs. AGE-SECRET-KEY-", r"[\w-]{20,}"),
    _prefixed("token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", r"[\w-]{10,}"),
    _prefixed("token", "wf_", r"(?=[\w-]{0,42}[A-Z])[\w-]{43}(?![\w-])"),  # our own
    _Rule(
        "webhook",
        ("hooks.slack.com", "/api/webhooks/"),
        r"(?:hooks\.slack\.com/(?:services|workflows)/|discord(?:app)?\.com/api/webhooks/)(?P<secret>[\w/-]{20,})",
    ),
    _Rule(
        "password",
        ("://",),
        r"://[^\s:/@]{0,100}+:(?!\d+[/?#])(?P<secret>[^\s/]{1,200}|[^\s@]{1,200})@(?=[\w\[])",
        _is_real,
    ),
    _Rule(
        "token",
        ("bearer ", "authorization"),
        r"(?i:\bbearer|authorization: token) (?P<secret>[\w.~+/=-]{16,})",
        _looks_random,
    ),
    _Rule(
        "password", ("basic ",), r"(?i:authorization)[\"':= ]{1,5}(?i:basic) (?P<secret>[A-Za-z0-9+/=]{8,})", _is_real
    ),
    _Rule("password", ("curl ",), r"\s(?:-u|--user)[ =][\"']?[\w.@-]{1,100}:(?P<secret>[^\s\"']{3,200})", _is_real),
    _Rule("password", ("mysql",), r"\bmysql\w* [^\n]{0,200}?(?<= )-p[\"']?(?P<secret>[^\s\"']{4,200})", _is_real),
    _Rule(
        "password",
        ("sshpass", " login "),
        rf"\b(?:sshpass|(?:docker|podman) login[^\n]{{0,200}}?) -p ?{_VALUE}",
        _is_real,
    ),
    _Rule(
        "password",
        ("password '", "identified by"),
        r"(?:PASSWORD|IDENTIFIED BY|with password) '(?P<secret>[^'\n]{1,200})'",
        _is_real,
    ),
    _Rule("secret", ("</",), rf"(?i:{_SECRET_NAMES})>(?P<secret>[^<\s]{{4,300}})</", _is_real),
    _Rule("key", ("accountkey=", "sig="), r"(?:AccountKey|[?&]sig)=(?P<secret>[A-Za-z0-9+/=%]{30,})"),
    _Rule("secret", _ASSIGNED, rf"(?P<name>(?i:{_SECRET_NAMES})){_SIGN}{_VALUE}", _is_assigned_secret),
    _Rule("secret", _ASSIGNED, rf"(?:_KEY|SECRET|TOKEN|PASS)[A-Z0-9_]{{0,30}}{_SIGN}{_VALUE}", _is_random_setting),
    _Rule(
        "secret",
        ("--",),
        rf"--(?:[a-z]{{1,20}}-)?(?P<name>{_SECRET_NAMES})(?P<sign> )(?!-){_VALUE}",
        _is_assigned_secret,
    ),
]
_MARKER = re.compile(rf"\[redacted (?:{'|'.join({rule.kind for rule in _RULES})})\]")


class Secret(NamedTuple):
    """Where a secret stands in a text, and what replaces it."""

    start: int
    end: int
    marker: str


def find_secrets(text: str) -> list[Secret]:
    """The secrets in a text, in order and without overlaps."""
    lowered = text.lower()
    found = [
        secret
        for rule in _RULES
        if any(clue in lowered for clue in rule.clues)
        for match in rule.compiled.finditer(text)
        if (secret := _secret(rule, match))
    ]
    merged: list[Secret] = []
    for secret in sorted(found, key=lambda one: one.start):
        if merged and secret.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(secret.end, merged[-1].end))
        else:
            merged.append(secret)
    return merged


def redact(text: str) -> str:
    """The text with each secret replaced by a marker such as `[redacted API key]`. Doing it twice changes nothing."""
    text = drop_private(text)
    pieces, position = [], 0
    for start, end, marker in find_secrets(text):
        pieces += [text[position:start], marker]
        position = end
    return "".join([*pieces, text[position:]])


def count_redactions(text: str) -> int:
    return len(_MARKER.findall(text)) if "[redacted " in text else 0


def _secret(rule: _Rule, match: re.Match[str]) -> Secret | None:
    groups = match.groupdict()
    group: str | int = next((name for name in ("secret", "double", "single") if groups.get(name)), 0)
    value = match[group]
    if not rule.accept(match, value):
        return None
    # The full stop of "the password is hunter2." belongs to the sentence.
    end = match.end(group) - (group == "secret" and value.endswith("."))
    return Secret(match.start(group), end, f"[redacted {rule.kind}]")
