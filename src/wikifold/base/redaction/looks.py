"""How much a value looks like a secret, whatever stands near it."""

import re
from enum import IntEnum


class Look(IntEnum):
    """How secret a value looks. The higher it is, the less its surroundings must say for it to be redacted."""

    NOTHING = 0  # a placeholder, an expression, an address, a date or an amount
    WORD = 1  # swordfish
    NUMBER = 2  # 482913
    TERM = 3  # AUTH-1423, Argon2id
    NAME = 4  # db-prod-01, but also mango-tree-41
    LIKELY = 5  # hunter2
    STRONG = 6  # Tr0ub4dor!3
    RANDOM = 7  # too long and irregular for a person to have chosen it


_PLACEHOLDER = re.compile(
    r"""^(?:\[redacted|\$[({]|[<{(\[].*[>})\]]\W?$|[<{(\[][a-z_ -]*$|\^.*[\[\\$]|%\w+%|%[s(]|\#\{|[@:!&*][a-z_]+$
          |(?-i:\$(?:[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_]*\d?|\d)(?:[:.>\[-].*)?[^\w!?]?$)
          |[a-z_ -]*(?:pass(?:word|wd|phrase)?|pwd|secret|token|key|credentials?)(?:[_ -]?here|[_-][a-z_-]+)?[^\w!]?$
          |(?:your|enter|insert|replace)[_ -])
        |\{\{|x{4}|\*{3}|•{3}|\.{3}|…""",
    re.IGNORECASE | re.VERBOSE,
)
_REFERENCE = re.compile(
    r"""\w+://|www\.|(?:Page|Transcript|Wiki|arn|urn|sha\d+|SHA\d+):|.*\]\(|.*\[\[|--?[a-z][a-z-]*(?:=|$)
        |[\w.\[\]-]+[=<>!~]=\d|[a-z-]+=$|.*(?:\}\}|><|</|\^\{)|\\[a-z]+\{|[a-z]+\([\d.]+%  # requirement or markup
        |@[a-z\d-]+/[a-z\d.-]+$|[a-z/-]+@v\d[\d.]*$  # package
        |[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}$  # e-mail
        |(?:[~.]{1,2}|[A-Za-z]:|\\)[/\\]|/(?:[a-z_.][a-z0-9_.-]*|Users)(?:/[\w.{}:@-]*)*$  # path
        |[\w./\\-]+\.[a-z]{2,5}(?:[:\#/][\w/.-]*)?$  # file or host
        |(?![A-Z][a-z]+\.[A-Za-z]+\d+!?$)[A-Za-z_$]+\d{0,3}(?:_\w+)?
            (?:(?:\??\.|->|::)[A-Za-z_]\w*)+(?:[(\[].*|[!,;)]*)$  # attribute
        |[A-Za-z_]+\d{0,3}(?:[A-Z_][A-Za-z_]*)?(?:[(\[<](?:[\w.,=*$/{(\[-]*)[)\]}>,;:]*|\(.*\)|\[.*\])$  # call
    """,
    re.VERBOSE,
)
_QUANTITY = re.compile(
    r"""(?:\d{4}[-/.]\d\d?(?:[-/.]\d\d?)?|\d\d?[-/.]\d\d?[-/.]\d{2,4})(?:[T_][\d:.+Z-]+)?
        |\d{1,4}[-/]?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/]?\d{2,4}
        |[~<>≈+-]?[$€£¥\#]\d[\d.,]*[kmb]?(?:/\w+)?|v?\d+(?:[.,:/x×]\d+)+(?:%|[ap]m|[-+][\w.]+)?|\d{1,3}(?:-\d{1,3})?%?
        |\d{1,3}(?:_\d{3})+
        |[~<>≈]?\d[\d.,]*\+?-?(?:[kmgt]i?b?|[mnµ]?s|[hdwyx%]|px|[kmg]?hz|db|st|nd|rd|th|[ap]m
            |(?:sec|second|min|minute|hr|hour|day|week|month|year|bit|byte|char|character|digit|word)s?)(?:[-/][a-z-]+)?
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Standards and products that are spoken of in the same breath as passwords, and are spelt like bad ones.
_TERM = re.compile(
    r"""(?:(?:sha|md|aes|rsa|ed|[hrep]s|argon|[bs]crypt|pbkdf|blake|chacha|hmac|scram|crc|base|utf|u?int|float|oauth
        |auth|saml|fido|u2f|ntlm|tls|ssl|https?|ipv|wpa|x|pkcs|iso|rfc|soc|fips|nist|ec|s|k8s|i18n|log4j|gpt|python|win|socks
        |windows|ubuntu|ios|office|[om])v?-?\d[\d.]*(?:id|[a-z]|url|sum)?|1password|[2m]fa)(?:[-/_+][\w./+-]*)?""",
    re.IGNORECASE | re.VERBOSE,
)
_CODE_NAME = re.compile(
    r"[A-Z]+\d{0,3}(?:[-_/](?:[A-Z]+\d{0,3}|\d[\d.]*[A-Z]?))+(?:-[a-z]+)*|0x[\da-fA-F]+|[A-Z]{1,4}#?\d+"
)
_NAME = re.compile(r"(?:[a-z]+\d{0,4}|\d+[a-z]{0,2})(?:[-_./:](?:[a-z]+\d{0,4}|\d+[a-z]{0,2}))+")
_WORDS = re.compile(r"[^\W\d]+(?:[-'’./&+,: —–]+[^\W\d]+)*\W*")
UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)
_KEY_CHARACTERS = re.compile(r"[\w+/=.~-]{16,}", re.ASCII)
_SYMBOL = re.compile(r"[!@#$%^&*+?~]")
_LETTER_MEETS_DIGIT = re.compile(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_CASE_CHANGE = re.compile(r"[a-z][A-Z]")
_SYLLABLES = re.compile(r"[a-z]{3,}")


def is_placeholder(value: str) -> bool:
    """Whether a value only stands in for a secret, in documentation or code."""
    return bool(_PLACEHOLDER.search(value))


def look_of(value: str) -> Look:
    if len(value) < 4 or is_placeholder(value) or _REFERENCE.match(value) or _QUANTITY.fullmatch(value):
        return Look.NOTHING
    if not any(map(str.isalpha, value)):
        return Look.NUMBER if any(map(str.isdigit, value)) else Look.NOTHING
    transitions = len(_LETTER_MEETS_DIGIT.findall(value))
    is_jumbled = len(_CASE_CHANGE.findall(value)) >= 3 and len("".join(_SYLLABLES.findall(value))) < len(value) * 0.45
    is_irregular = transitions >= max(4, len(value) // 16) or is_jumbled
    if is_irregular and _KEY_CHARACTERS.fullmatch(value) and not value.startswith("0x"):
        return Look.NAME if _NAME.fullmatch(value) else Look.RANDOM
    if (" " in value and (transitions < 3 or len(_SYMBOL.findall(value)) < 3)) or _WORDS.fullmatch(value):
        return Look.WORD
    if len(value) < 6 or _CODE_NAME.fullmatch(value) or _TERM.fullmatch(value):
        return Look.TERM
    has_digit, has_symbol = any(map(str.isdigit, value)), bool(_SYMBOL.search(value))
    if _NAME.fullmatch(value) or not (has_digit or has_symbol):
        return Look.NAME
    is_mixed = value not in (value.lower(), value.upper())
    is_strong = (has_digit and has_symbol) or (is_mixed and transitions >= 3)
    return Look.STRONG if is_strong and len(value) >= 8 else Look.LIKELY
