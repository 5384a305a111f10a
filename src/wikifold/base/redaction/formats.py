"""Secrets that are known by their own form or by their place in a command, and need no word to announce them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from wikifold.base.redaction.assignments import VALUE, value_span
from wikifold.base.redaction.cues import Look, is_placeholder, look_of
from wikifold.base.redaction.spans import Span

_START = r"(?<![A-Za-z0-9_-])"
_LINE = r"[^\n]{0,200}?"


def _always(_: str) -> bool:
    return True


def _looks_random(value: str) -> bool:
    return any(map(str.isdigit, value)) and "xxxx" not in value.lower()


def _is_real(value: str) -> bool:
    return not is_placeholder(value)


def _is_mixed_case_random(value: str) -> bool:
    """Whether a value is random and in both cases, which hashes and most ids are not."""
    return value not in (value.lower(), value.upper()) and look_of(value) == Look.RANDOM


def _at_least(look: Look) -> Callable[[str], bool]:
    return lambda value: look_of(value) >= look


@dataclass(frozen=True)
class Rule:
    """A pattern for one form of secret. The secret is its group `secret`, its `VALUE`, or else all that it matches."""

    kind: str
    clues: tuple[str, ...]  # lower case; looking for these is a hundred times quicker than the pattern
    pattern: str
    accept: Callable[[str], bool] = _always

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern)

    def spans(self, text: str) -> Iterator[Span]:
        groups = self.compiled.groupindex
        for match in self.compiled.finditer(text):
            start, end = value_span(match) if "bare" in groups else match.span("secret" if "secret" in groups else 0)
            if self.accept(text[start:end]):
                yield start, end - (text[end - 1] == ".")  # the full stop belongs to the sentence


def _prefix_rule(kind: str, prefixes: str, rest: str) -> Rule:
    """A rule for a key that is recognised by how it begins."""
    starts = prefixes.split()
    # The look behind comes second, so that the search can skip to the prefix.
    openings = "|".join(f"{start}(?<![A-Za-z0-9_-]{start})" for start in map(re.escape, starts))
    pattern = f"(?:{openings}){rest}"
    return Rule(
        kind, tuple(start.lower() for start in starts), pattern, _always if kind == "AWS key" else _looks_random
    )


def _argument_rule(clues: str, before: str, minimum: Look = Look.WORD) -> Rule:
    """A rule for a password that a command takes at a known place."""
    return Rule("password", tuple(clues.split("|")), f"(?:{before})(?!-){VALUE}", _at_least(minimum))


RULES = [
    Rule(
        "private key",
        ("private key",),
        # Without its last line, as far as the key's characters go.
        r"-{4,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
        r"(?:(?:(?!-{4,5} ?BEGIN )[\s\S]){0,20000}?-{4,5} ?END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
        r"|(?:(?:\s|\\n)*+[A-Za-z0-9+/=]{16,}+)+)",
    ),
    Rule("JWT", ("eyj",), rf"{_START}eyJ[\w-]{{8,}}+\.eyJ[\w-]{{8,}}+\.[\w-]*+"),
    _prefix_rule("API key", "sk-ant-", r"[\w-]{20,}"),
    _prefix_rule("API key", "sk- xai- pplx- pcsk_ tvly-", r"(?=[\w-]{0,40}?[A-Za-z0-9]{16})[\w-]{20,}"),
    _prefix_rule("API key", "gsk_ hf_ r8_ npm_ dop_v1_ shpat_ shpss_ lin_api_ ntn_ dckr_pat_", r"[A-Za-z0-9_-]{27,}"),
    _prefix_rule("API key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", r"[A-Za-z0-9]{16,}"),
    _prefix_rule("API key", "AIza GOCSPX- ya29.", r"[\w-]{28,}"),
    _prefix_rule("API key", "SG.", r"[\w-]{16,}\.[\w-]{16,}"),
    _prefix_rule("AWS key", "AKIA ASIA", r"[A-Z0-9]{16}\b"),
    _prefix_rule("token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"\w{30,}"),
    _prefix_rule("token", "glpat- pypi-AgE hvs. AGE-SECRET-KEY-", r"[\w-]{20,}"),
    _prefix_rule("token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", r"[\w-]{10,}"),
    _prefix_rule("token", "wf_", r"(?=[\w-]{0,42}[A-Z])[\w-]{43}(?![\w-])"),  # our own
    Rule(
        "webhook",
        ("hooks.slack.com", "/api/webhooks/"),
        r"(?:hooks\.slack\.com/(?:services|workflows)/|discord(?:app)?\.com/api/webhooks/)(?P<secret>[\w/-]{20,})",
        _looks_random,
    ),
    Rule(
        "password",
        ("://",),
        r"://[^\s:/@]{0,100}+:(?!\d+[/?#])(?P<secret>[^\s/]{1,200}|[^\s@]{1,200})@(?=[\w\[])",
        _is_real,
    ),
    Rule(
        "token",
        ("bearer ", "authorization"),
        r"(?i:\bbearer|authorization: token) (?P<secret>[\w.~+/=-]{16,})",
        _looks_random,
    ),
    Rule(
        "password", ("basic ",), r"(?i:authorization)[\"':= ]{1,5}(?i:basic) (?P<secret>[A-Za-z0-9+/=]{8,})", _is_real
    ),
    Rule("token", ("://",), r"://(?P<secret>[\w-]{20,200})@", _at_least(Look.LIKELY)),
    Rule(
        "secret",
        ("=",),
        r"=(?<=[A-Z]{3}=)(?<!SHA=|SUM=|_ID=|ASH=|KEY=)(?P<secret>[A-Za-z0-9]{32,}+)(?!\S)",
        _is_mixed_case_random,
    ),
    Rule("token", (":aa",), r"(?<!\d)\d{8,10}:AA[\w-]{30,}"),  # Telegram
    Rule("key", ("accountkey=", "sig="), r"(?:AccountKey|[?&]sig)=(?P<secret>[A-Za-z0-9+/=%]{30,})"),
    Rule("password", ("$1$", "$2", "$5$", "$6$", "$y$", "$apr1$"), r"\$(?:[156y]|2[aby]|apr1)\$[\w./$=]{30,}"),
    Rule("password", ("@tcp(",), r":(?P<secret>[^\s:]{4,200})@tcp\(", _is_real),
    Rule("password", (":5432:",), r"(?m):5432:[\w*-]+:[\w*-]+:(?P<secret>\S{4,200})$", _is_real),  # .pgpass
    Rule("password", ("wifi:",), r";P:(?P<secret>[^;\n]{4,200});", _is_real),
    Rule("password", ("sqlplus", "expdp", "impdp"), r"(?:sqlplus|[ei][xm]pdp) \w+/(?P<secret>[^\s@]{4,200})", _is_real),
    Rule("password", ("chpasswd",), r"echo [\"']?[\w.-]+:(?P<secret>[^\s\"']{4,200})[\"']? ?\|", _is_real),
    Rule(
        "password",
        ("sudo -s", "stdin"),
        r"(?:echo|printf)(?: -n)? [\"']?(?P<secret>[^\s\"']{4,200})[\"']? ?\|"
        r"[^\n|]{0,200}?(?:sudo -S|-(?:password)?-stdin)",
        _at_least(Look.LIKELY),
    ),
    Rule(
        "secret",
        ("seed", "mnemonic", "recovery phrase"),
        r"(?i:seed(?: phrase| words)?|mnemonic|recovery phrase)(?: is)?\W{1,6}"
        r"(?P<secret>(?:[a-z]{3,8} ){11,23}[a-z]{3,8})\b",
        lambda words: {"the", "and", "you", "for", "are", "not"}.isdisjoint(words.split()),
    ),
    _argument_rule("curl |http |https ", r" (?:-u|--user|-a|--auth)[ =][\"']?[\w.@-]{1,100}:"),
    _argument_rule(" -u ", r" -[uU] [\"']?[\w.@\\/-]{1,100}[:%,]", Look.LIKELY),
    _argument_rule("mysql|mariadb|7z|rar ", rf"\b(?:mysql\w*|mariadb[\w-]*|7za?|(?:un)?rar)(?= ){_LINE} -p"),
    _argument_rule("sshpass| login ", rf"\b(?:sshpass|(?:docker|podman|az|oc|cf|registry) login{_LINE}) -p ?"),
    _argument_rule("redis-|valkey-", rf"\b(?:redis|valkey)-[a-z]+{_LINE} -a "),
    _argument_rule("zip ", rf"zip(?= ){_LINE} -P "),
    _argument_rule("ldap", rf"\bldap[a-z]+{_LINE} -w "),
    _argument_rule("identified ", r"(?i:identified (?:with \w+ )?by )(?='|\S+;)|IDENTIFIED BY "),
    _argument_rule("htpasswd", r"htpasswd -\w*b\w* (?:\S+ ){1,2}?(?=\S+(?:\n|\Z))"),
    _argument_rule("net use|add_user", rf"\bnet user \S+ |\bnet use {_LINE}/user:\S+ |\badd_user \S+ ", Look.LIKELY),
    _argument_rule("securestring", r"ConvertTo-SecureString (?:-String )?"),
    _argument_rule("openssl |ssh-keygen", rf"(?:openssl enc|ssh-keygen){_LINE} -[kNP] ", Look.NAME),
    _argument_rule("snmp", r"\bcommunity ", Look.LIKELY),
    _argument_rule("auth ", r"\bAUTH (?:[a-z]+ )?", Look.LIKELY),
    # Any other command: a flag that is usually a password's, with a user beside it or a value that leaves no doubt.
    _argument_rule(" -p| -w | /p:", rf" (?:-[uUl] |--user(?:name)?[ =]|/u:){_LINE} (?:-[pPw] ?|/p:)", Look.LIKELY),
    _argument_rule(" -p ", r" -[pP] ", Look.STRONG),
]
