"""Secrets that a name announces: directly before them, or at the head of their column."""

import re
from collections.abc import Iterable, Iterator

from wikifold.base.redaction.cues import Cue, Look, is_placeholder, kind_of_name, look_of
from wikifold.base.redaction.spans import Span

# Quoted, or up to a space. `&`, `;` and `,` end it only where another parameter or a space follows.
VALUE = (
    r"""(?:[bNr@]?\\?"(?P<double>[^"\n]{1,4000}?)\\?"|[bNr]?'(?P<single>[^'\n]{1,4000})'|`(?P<ticked>[^`\n]{1,4000})`"""
    r"""|[“„‘«](?P<curly>[^”“’»\n]{1,300})[”“’»]"""
    r"""|(?P<bare>(?:[^\s"'`,;&<\u3000-\uffef]|(?<![(\[=])["'<](?=[^\W_])"""
    r"""|[,;&](?![\w -]{1,40}=|[,;&\s"']|$)){1,4000}+))"""
)
_GROUPS = ("double", "single", "ticked", "curly", "bare")
# `paired` is a value that a structure ties to its name: a `value` field, a Terraform default, an XML element, a YAML
# block, the next argument, or a setter's only one.
_SIGN = r"""[\\"'`*\]]{0,3}(?:[ ]?\([^()\n]{1,40}\))?(?:
      (?P<paired>[^\w\n]{0,4}(?:</\w{1,20}>|(?:\w{1,20}="[^"\n]{0,40}"[ ]?){1,3}>)?
            \s{0,40}[<"']?\w{0,12}(?i:value|default|string|td)["']?[ ]?[:=>][ ]?
        |(?<=")[ ]\{(?:[^{}]{0,200}?\s)default\s+=[ ]|>(?=[^<>\n]{1,300}</)
        |:[ ]?[|>][-+]?\r?\n[ ]+|(?<=["']),[ ]?(?=["'][^\n]{0,300}?["'][ ]?\))
        |\((?=["'][^"'\n]*["']\)))
     |(?P<equals>=(?![=>])|:-(?=\S+\}))
     |(?P<code>:[ ]?[\w\[\]&]{1,16}[ ]=[ ]|[ \t]{0,30}(?:=>|={1,3}|:=|\?=|<-|\|\||\?\?)[ \t]{0,4})
     |(?P<colon>[ \t]{0,30}[:：]\*{0,2}[ \t]{0,30}|[ ]?(?:->|→)[ ]?)
     |(?P<copula>[ ](?:is|was)(?:[ ](?:now|still|just))?:?[ ])
     |(?P<space>[ \t]{1,30})
    )"""
_ASSIGNMENT = re.compile(_SIGN + VALUE, re.VERBOSE)
# With a few words between: "password for staging: …", "password of the old box was changed to …".
_STATEMENT = re.compile(
    r"(?: (?:for|of|on|to|at)(?: [\w.@'-]{1,40}){1,6}?)?(?:(?P<colon>\*{0,2}:\*{0,2} )"
    r"|(?P<copula> (?:(?:\w{2,5} ){0,3}(?:changed|set|reset|updated|rotated) to|is|was)(?: now)?:? ))" + VALUE
)
_JOINED_WORDS = re.compile(r"[a-z]{3,}(?:-[a-z]{3,}){2,}|(?:[A-Z][a-z]{2,}-?){3,}")
_REST_OF_LINE = re.compile(r"[ \t]*(?:#[^\n]*)?(?:\r?\n|\Z)")
_END_OF_SENTENCE = re.compile(r"[.!,](?:\s|\Z)|[ \t]*(?:\r?\n|\Z)")
_MORE_WORDS = re.compile(r"(?: [a-z]{3,12}){3,7}(?=[ \t]*(?:\r?\n|\Z))")
_BRACKETED = re.compile(r"[\[<]((?![^\]>]*(?i:pass|key|token))[\w!@#$%^&*-]+)[\]>][.,]?")
_IDENTIFIER = re.compile(r"[A-Za-z_]+\d?")
_IN_A_SENTENCE = re.compile(
    r"""\b(?:\w{3,}(?:ed|ly)|\w*assw\w*|see|ask|the|that|this|with|from|your|not|too|must|should|will|can|and|for|are|was
        |has|use|also|only|just|still|never|always|again|in|at|as|by|of|on|to|per|via|please|invalid|characters?)\b""",
    re.IGNORECASE | re.VERBOSE,
)
# What is said about a password where its value might stand.
_DESCRIPTION = re.compile(
    r"""(?:\w+(?:ing|ble|ive|al|ous|ful|less|ary|ory|[ae]nt|ic|ion|ity|ness|where|thing|text)|(?:un|in|non)[\w-]+
        |true|false|null|none|nil|string|str|text|varchar|char|bytes|boolean|number|any|object|prompt|stdin|empty|blank
        |hidden|forgotten|stolen|broken|written|chosen|given|shown|known|taken|strong|stronger|weak|weaker|secure|safe
        |wrong|right|correct|valid|short|long|longer|shorter|simple|complex|unique|random|private|public|same|default
        |below|above|here|there|yours|mine|ready|fine|good|okay|enough|reset|sent|set|lost|gone
        |secret|plain|lowercase|uppercase|alphanumeric|todo|tbd|later|overdue|changeme|bitwarden|keychain|vault|value|example|obligatoire|requis|erforderlich)""",
    re.IGNORECASE | re.VERBOSE,
)

_LONGEST_ROW = 2000
_CELLS = {
    "|": re.compile(r"((?:\\\||[^|])*)(?:\||$)"),
    "\t": re.compile(r"([^\t]*)(?:\t|$)"),
    ";": re.compile(r'( ?"[^"]*"|[^;]*)(?:;|$)'),
    ",": re.compile(r'( ?"[^"]*"|[^,]*)(?:,|$)'),
    "  ": re.compile(r"(\S+(?: \S+)*)"),
}
_MINIMUM_LOOK = {"password": Look.WORD, "pin": Look.NUMBER, "token": Look.LIKELY, "key": Look.RANDOM}
_HEADING = re.compile(r"""[\s"*`]*+[\w #/?.&'-]{0,40}+(?:(?<= )\([^()]*\))?[\s"*`]*+""")
_DIVIDER = re.compile(r"[-+=|: \r]+")
_INSERT = re.compile(r"\(([\w\s,`\"]{1,1000})\)\s*values\s*(?=\()", re.IGNORECASE)
_TUPLE = re.compile(r"[\s,]*\(((?:'[^']*'|\([^()]*\)|[^()'])*+)\)")
_SQL_CELL = re.compile(r"(\s*'[^']*'|[^,]*)(?:,|$)")


# A value that directly follows its name: `DB_PASSWORD=…`, `"token": "…"`, `--password …`, `name: … value: …`.


def value_span(match: re.Match[str]) -> Span:
    """Where a match of `VALUE` has its value, less the punctuation of the sentence or the code around it."""
    group = next(name for name in _GROUPS if match[name])
    return trimmed(match.string, *match.span(group)) if group == "bare" else match.span(group)


def trimmed(text: str, start: int, end: int) -> Span:
    if (wrapped := _BRACKETED.fullmatch(text, start, end)) and look_of(wrapped[1]) >= Look.LIKELY:
        return wrapped.span(1)
    start += 2 * text.startswith("**", start)
    end = len(text[start:end].rstrip(".,;:").removesuffix("**")) + start
    while end > start and text[end - 1] in ".,;:?)]}\\":
        opener = {")": "(", "]": "[", "}": "{"}.get(text[end - 1])
        if opener and text.count(opener, start, end) >= text.count(text[end - 1], start, end):
            break
        end -= 1
    return start, end


def _is_description(words: str) -> bool:
    """Whether these are words about a secret, such as "required" or "must be longer", rather than one."""
    return bool(_IN_A_SENTENCE.search(words)) or all(map(_DESCRIPTION.fullmatch, re.findall(r"[^\W\d]+", words)))


def assigned_secret(text: str, cue: Cue) -> tuple[Span | None, bool]:
    """The span of the secret assigned to a cue, and whether code assigns it anything, so no other value is meant."""
    if cue.kind == "login":
        return None, False
    is_settled = False
    for pattern in (_ASSIGNMENT, _STATEMENT):
        if not is_settled and (match := pattern.match(text, cue.end)):
            assignment = _Assignment(text, cue, match)
            is_settled = assignment.sign in ("paired", "equals", "code") and assignment.value != "("
            if assignment.is_secret():
                return (assignment.start, assignment.end), is_settled
    return None, is_settled


class _Assignment:
    """A value, and the sign that assigns it to a cue."""

    def __init__(self, text: str, cue: Cue, match: re.Match[str]) -> None:
        self.text, self.cue, self.match = text, cue, match
        self.start, self.end = value_span(match)
        self.name, self.value = text[cue.start : cue.end], text[self.start : self.end]
        self.sign = next(name for name, group in match.groupdict().items() if group is not None)
        self.look, self.is_quoted = look_of(self.value), not match["bare"]
        self.is_setting = self.sign in ("paired", "equals") or (self.sign == "space" and self.name.startswith("--"))

    def is_secret(self) -> bool:
        cue, look = self.cue, self.look
        ends_a_phrase = self.sign == "paired" and self.text[cue.end] in "\"'" and self._text_before().endswith(" ")
        if is_placeholder(self.value) or self._is_variable() or (ends_a_phrase and look < Look.LIKELY):
            return False
        if cue.kind == "key" or (cue.is_vague and cue.kind == "token"):
            return (look == Look.RANDOM and len(self.value) > 20) or (look >= Look.LIKELY and self._is_secret_setting())
        if cue.kind == "pin":
            return self._is_pin()
        if self.sign == "space" and not self.is_setting:
            return look >= Look.STRONG or self._follows_its_name()
        if cue.kind == "token":
            return self._is_token()
        if cue.is_vague and not (self.name.lower() == "pass" and self.sign != "copula" and self._starts_line()):
            return look >= Look.LIKELY or (look == Look.NUMBER and len(self.value) >= 6 and self.name.isalpha())
        return self._is_password()

    def _is_followed_by(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.match(self.text, self.end))

    def _text_before(self) -> str:
        return self.text[max(self.cue.start - 80, 0) : self.cue.start]

    def _starts_line(self) -> bool:
        return len(self.value) >= 6 and not self._text_before().rpartition("\n")[2].strip()

    def _is_variable(self) -> bool:
        """Whether the value is code, as in `password = hash_pw2`. `password = swordfish` is a setting."""
        is_identifier = self.sign == "code" and not self.is_quoted and _IDENTIFIER.fullmatch(self.value)
        return bool(is_identifier) and (
            "_" in self.value or "==" in self.match["code"] or not self._is_followed_by(_REST_OF_LINE)
        )

    def _is_secret_setting(self) -> bool:
        """Whether the value is a secret under a name that only may be a secret's: `MAILGUN_KEY`, `NEO4J_AUTH`."""
        return self.name.isupper() and (self.look >= Look.STRONG or self.name.endswith("_AUTH"))

    def _is_long_number(self) -> bool:
        return self.look == Look.NUMBER and len(self.value) >= 20

    def _is_pin(self) -> bool:
        if not self.cue.is_vague and self.look >= Look.LIKELY:
            return True
        return self.look == Look.NUMBER and (
            not self.cue.is_vague or self.name.isupper() or self._is_followed_by(_END_OF_SENTENCE)
        )

    def _is_token(self) -> bool:
        if (self.look >= Look.LIKELY and len(self.value) >= 8) or self._is_long_number():
            return True
        is_loose = self.sign != "copula" and (self.is_quoted or (self.is_setting and self.name.isupper()))
        is_long = self.look > Look.NOTHING and len(self.value) >= 12 and " " not in self.value
        return is_loose and (is_long or self.look == Look.NAME)

    def _follows_its_name(self) -> bool:
        """Whether the value is a secret that follows its name after only a space.

        As in `with password hunter2`, `requirepass swordfish`, or a `.netrc`'s `login ana password swordfish`.
        """
        name, look, ends_line = self.name, self.look, self._is_followed_by(_REST_OF_LINE)
        if self.cue.kind != "password" or self.cue.is_vague:
            return (look == Look.LIKELY and len(self.value) >= 8 and ends_line) or self._is_long_number()
        if look == Look.NOTHING or (look == Look.WORD and _is_description(self.value)):
            return False
        is_directive = (len(name) > 4 and name.endswith(("pass", "pw"))) or (name.isupper() and "_" in name)
        is_netrc = "machine " in self._text_before() and bool(re.search(r"\blogin\s+\S+\s+\Z", self._text_before()))
        is_used = self._text_before().endswith(("with ", "use ", "using ")) or self._is_followed_by(_END_OF_SENTENCE)
        is_likely = look == Look.LIKELY or (look in (Look.NAME, Look.NUMBER) and is_used)
        return self.is_quoted or (is_likely and len(self.value) >= 6) or ((is_directive or is_netrc) and ends_line)

    def _is_password(self) -> bool:
        value, look = self.value, self.look
        if look == Look.WORD:
            return self._is_worded_password()
        if look == Look.NOTHING:  # as code it would be a call, but its bracket is never closed, or it is in a string
            rest = self.text[self.start : self.match.end() + 200].partition("\n")[0]
            is_open = (
                "(" in value and ")" not in rest and not rest.rstrip().endswith(("(", ",")) and self.sign != "code"
            )
            is_string = self.is_quoted or (self.sign == "equals" and self.name.isupper() and "." not in value)
            return (is_open or is_string) and look_of(re.sub(r"[()\[\]]", "", value)) >= Look.LIKELY
        if look >= Look.LIKELY or self.is_quoted or self.sign not in ("copula", "colon"):
            return True
        is_direct = self.match.re is _ASSIGNMENT
        return self._is_followed_by(_END_OF_SENTENCE) and (
            is_direct or look == Look.NAME or (value.isdigit() and len(value) > 4)
        )

    def _is_worded_password(self) -> bool:
        """Whether a value of plain words is a password, which it is only where nothing else would stand."""
        if self.is_quoted:
            is_prose = " " in self.value or self.sign == "copula" or self.value.lower() in ("string", "required")
            return not (is_prose and _is_description(self.value))
        if _JOINED_WORDS.fullmatch(self.value):
            return not _is_description(self.value) and (self.is_setting or self._is_followed_by(_END_OF_SENTENCE))
        if self.value.islower() and self.sign != "copula" and (more := _MORE_WORDS.match(self.text, self.end)):
            self.value, self.end = self.value + more[0], more.end()
        if _is_description(self.value) or not self.value.replace(" ", "").rstrip("!").isalpha():
            return False
        if self.is_setting:
            return self.value.islower() or self.text[self.end : self.end + 1] not in (",", ")")
        if self.sign != "copula":
            return len(self.value) >= 6 and self._is_followed_by(_REST_OF_LINE)
        is_subject = self.match.re is _ASSIGNMENT and not re.search(
            r"\b(?:with|of|about) (?:\w+ )?\Z", self._text_before()
        )
        return is_subject and len(self.value) >= 6 and self._is_followed_by(_END_OF_SENTENCE)


# The secrets in a table's column: Markdown, CSV, tab-separated, aligned with spaces, or an SQL insert.


def secrets_in_tables(text: str, cues: Iterable[Cue]) -> Iterator[tuple[Span, str]]:
    scanned_to = 0
    for cue in cues:
        if cue.start < scanned_to or cue.kind == "login" or (scanned_to := text.find("\n", cue.end)) < 0:
            scanned_to = len(text) if scanned_to < 0 else scanned_to
            continue
        header = text[text.rfind("\n", 0, cue.start) + 1 : scanned_to].rstrip("\r")
        cell = next((pattern for mark, pattern in _CELLS.items() if mark in header.strip()), None)
        names = cell.findall(header) if cell and len(header) < _LONGEST_ROW else []
        if not (cell and (columns := _secret_columns(names))) or not _is_header(names):
            continue
        while scanned_to < len(text):
            end = newline if (newline := text.find("\n", scanned_to + 1)) >= 0 else len(text)
            row = list(cell.finditer(text, scanned_to + 1, min(end, scanned_to + _LONGEST_ROW)))
            if len(row) != len(names) and not _DIVIDER.fullmatch(text, scanned_to + 1, end):
                break
            # Lines of code have commas and runs of spaces too, so there a plain word is not enough.
            yield from _secrets_in_row(row, columns, Look.WORD if "|" in header or " " not in header else Look.LIKELY)
            scanned_to = end
    for insert in _INSERT.finditer(text) if "VALUES" in text or ") values" in text else ():
        columns, position = _secret_columns(insert[1].split(",")), insert.end()
        while columns and (values := _TUPLE.match(text, position, position + _LONGEST_ROW)):
            yield from _secrets_in_row(list(_SQL_CELL.finditer(text, *values.span(1))), columns, Look.WORD)
            position = values.end()


def _is_header(names: list[str]) -> bool:
    """Whether these cells are a table's header, rather than a line of code or prose with the same punctuation."""
    return all(map(_HEADING.fullmatch, names)) and (len(names) > 3 or sum(bool(name.strip()) for name in names) > 1)


def _secret_columns(names: list[str]) -> dict[int, str]:
    kinds = (
        kind_of_name(name.strip()) if len(name.partition("(")[0].split()) <= 4 and len(name) < 80 else None
        for name in names
    )
    return {number: kind for number, kind in enumerate(kinds) if kind and kind in _MINIMUM_LOOK}


def _secrets_in_row(row: list[re.Match[str]], columns: dict[int, str], minimum: Look) -> Iterator[tuple[Span, str]]:
    for number, kind in columns.items():
        value = row[number][1].strip().strip("`\"'") if number < len(row) else ""
        look = look_of(value)
        is_word = look == Look.WORD and (
            len(value) < 6 or not value.isalpha() or value.istitle() or _is_description(value)
        )
        if look == Look.NUMBER if kind == "pin" else look >= max(minimum, _MINIMUM_LOOK[kind]) and not is_word:
            start = row[number].start() + row[number][1].find(value)
            yield (start, start + len(value)), kind
