"""The signs of a secret: the words that announce one, and how one looks."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import Literal, NamedTuple

# A password may be anything, a PIN is short, and a token is long. A key is often no secret, and a login has a name too.
Kind = Literal["password", "pin", "token", "key", "login"]


# The words and names that say that a secret may be near: `password`, `DB_PASS`, `apiKey`, `credentials`, `пароль`.


class Cue(NamedTuple):
    start: int
    end: int
    kind: Kind
    is_vague: bool  # the word has everyday senses, or the name goes on after it


_PASSWORD_WORDS = """password pasword passwd passphrase passwort kennwort wachtwoord contraseña contrasena senha hasło
    haslo heslo jelszó lösenord passord adgangskode salasana şifre parola пароль пароля κωδικός סיסמה المرور"""
_UNSPACED_WORDS = ("密码", "密碼", "口令", "パスワード", "暗証番号", "비밀번호", "비번", "암호", "รหัสผ่าน", "पासवर्ड")
_UNSPACED_TOKENS = ("密钥", "令牌", "トークン", "apiキー", "토큰")
_WORDS: dict[Kind, str] = {
    "password": rf"""\w*(?:{"|".join(_PASSWORD_WORDS.split())})(?:s|et|n|si|niz)?|pwd|pswd|pword|pw|p/w|mdp|psk|clave
        |(?:root|bind|admin|db|user)pwd?|(?:require|store|key|ssh|db|admin|user|root|smtp)pass|masterauth
        |(?:pass[ ](?:word|phrase)|mot[ ]de[ ]passe|palavra[ ]passe|kata[ ]sandi|mật[ ]khẩu)
        |(?:wifi|wi[ ]fi|wlan|wpa2?|network|shared)[ ](?:key|code)""",
    "pin": r"""passcode|pincode|otp|cvv|cvc
        |(?:pin|pass|recovery|backup|unlock|security|verification|2[ ]?fa)[ ]codes?""",
    "token": r"""secrets?|\w*token|authtok|bearer|(?:api|app|access|secret|private|licen[cs]e|product|master
        |encryption|signing|auth|client|account|subscription|service|admin|deploy|recovery)[ ]?keys?""",
    "key": r"key|auth|authorization|cookie|session[ ]?id|pat|salt|pepper|schlüssel|clé|chave|ключ|токен",
    "login": r"""cred(?:ential)?s?|log(?:ged)?[ ]?[io]n|sign(?:ed)?[ ]?in|username|account|admin|root|unlock|decrypt
        |wifi|wi[ ]fi|ssid|authenticate|connect(?:ion)?|zugangsdaten|identifiants|credenciales|логин""",
}
_VAGUE_WORDS: dict[Kind, str] = {"password": "pass", "pin": "pin"}
# One of these is in every cue. Looking for them is far quicker than a pattern.
_STEM_WORDS = """pas pw pswd p/w mdp psk sandi key auth pin otp cvv cvc secret token bearer cookie session salt pepper
    chave cred login logon username account admin root unlock decrypt wifi wi-fi ssid connect zugangs identifiants
    clave kennwort wachtwoord contrase senha haslo heslo adgangs salasana parola"""
_ASCII_STEMS = [*_STEM_WORDS.split(), " code", "_code", " pat ", "_pat", "log in", "logged in", "sign in", "signed in"]
_STEMS = [
    *_ASCII_STEMS,
    *(word for word in _PASSWORD_WORDS.split() if not word.isascii()),
    *("khẩu", "schlüssel", "clé", "ключ", "токен", "логин"),
]

# Followed by one of these, a cue names something about the secret: `PASSWORD_FILE`, "the token limit".
_ABOUT_WORDS = """id ids name names file path dir url uri endpoint type length len size limit count budget
    policy rule rules regex pattern field input label error message hint prompt reset change expiry expiration expires
    ttl timeout age strength
    hash hashing hasher encoder algorithm manager store storage rotation version format ref arn header prefix min max
    fingerprint address contract price usage check validation validator page form dialog screen bug fix issue ticket
    stdin service provider module library method flow link number"""
# After one of these it is no secret: a public key, a boarding pass.
_NOT_SECRET_WORDS = """public pub primary foreign cache idempotency partition sort object routing row unique lookup
    host gpg pgp publishable site next page continuation design eos bos pad csrf boarding first second ski season
    low high band"""
_ABOUT, _NOT_SECRET = frozenset(_ABOUT_WORDS.split()), frozenset(_NOT_SECRET_WORDS.split())
_PATTERNS = [
    (kind, is_vague, re.compile(rf"(?:^|(?<=[ ]))(?:{words})(?=[ ]?\d*(?:[ ]|$))", re.VERBOSE))
    for is_vague, table in ((False, _WORDS), (True, _VAGUE_WORDS))
    for kind, words in table.items()
]
_PATTERNS.sort(key=lambda entry: list(_WORDS).index(entry[0]))
_NAME_CHARACTER = r"[^\W\u0e00-\u0e7f\u3000-\ud7ff]"
_REST_OF_NAME = re.compile(rf"(?:{_NAME_CHARACTER}|-(?=[A-Za-z]+(?![\w]))){{0,40}}")
_PART = re.compile(r"p/w|[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|\d+")
_NEXT_WORD = re.compile(r"(?:'s)? ([A-Za-z]+)\b(?! to\b)")


def find_cues(text: str, lowered: str) -> Iterator[Cue]:
    """The cues in a text, in order. `lowered` is the text in lower case, at the same length."""
    is_ascii = text.isascii()
    hits = [
        hit for stem in (_ASCII_STEMS if is_ascii else _STEMS) if stem in lowered for hit in _match_ends(lowered, stem)
    ]
    name_end = 0
    for hit in sorted(hits):
        if hit > name_end and (rest := _REST_OF_NAME.match(text, hit)):
            name_end = rest.end()
            if cue := _cue_ending_at(text, hit, name_end):
                yield cue
    unspaced: tuple[tuple[Kind, tuple[str, ...]], ...] = (("password", _UNSPACED_WORDS), ("token", _UNSPACED_TOKENS))
    for kind, words in () if is_ascii else unspaced:
        yield from (Cue(end - len(word), end, kind, False) for word in words for end in _match_ends(lowered, word))


def kind_of_name(name: str) -> Kind | None:
    """The kind of secret that a column's heading says it holds."""
    classified = _classify("", name.partition("(")[0].strip(" *`\"'"))
    return classified[0] if classified and (not classified[1] or name.strip().lower() in ("pass", "pin")) else None


def _match_ends(lowered: str, stem: str) -> Iterator[int]:
    position, length = 0, len(stem.rstrip())
    while (position := lowered.find(stem, position)) >= 0:
        position += length
        yield position


_LAST_WORDS = re.compile(rf"((?:{_NAME_CHARACTER}|[-.]|(?<=[wW])/(?=[pP]))*)(?: ((?:ed )?[\w-]+))?")


def _cue_ending_at(text: str, hit: int, end: int) -> Cue | None:
    # Matching backwards costs only as much as the two words are long.
    words = _LAST_WORDS.match(text[max(hit - 60, 0) : end][::-1])
    assert words
    name, before = words[1][::-1], (words[2] or "")[::-1]
    if not (classified := _classify(before, name)):
        return None
    kind, is_vague = classified
    following = _NEXT_WORD.match(text, end)
    if following and following[1].lower() in _ABOUT:
        return Cue(end - len(name), end, "login", True) if kind == "password" else None
    return Cue(end - len(name), end, kind, is_vague)


@lru_cache(maxsize=4096)
def _classify(before: str, name: str) -> tuple[Kind, bool] | None:
    """The kind of a name, which the word before it may complete or rule out, and whether it is vague."""
    opening = " ".join(_PART.findall(before)).lower()
    parts = ["p/w"] if name.lower() == "p/w" else _PART.findall(name)
    words = f"{opening} {' '.join(parts)}".lower()
    for kind, is_vague, pattern in _PATTERNS:
        for match in reversed(list(pattern.finditer(words))):  # the last word says what a name is
            if match.end() <= len(opening):
                continue
            earlier, later = words[: match.start()].split(), words[match.end() :].split()
            if _ABOUT.intersection(later) or (
                _NOT_SECRET.intersection(earlier[-1:]) and (is_vague or kind != "password")
            ):
                return None
            is_compound = is_vague and kind == "password" and len(parts) > 1  # DB_PASS
            return kind, bool(later) or (is_vague and not is_compound)
    return None


# How much a value looks like a secret, whatever stands near it.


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
_PLAIN_WORDS = re.compile(r"[^\W\d]+(?:[-'’./&+,: —–]+[^\W\d]+)*\W*")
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
    if (" " in value and (transitions < 3 or len(_SYMBOL.findall(value)) < 3)) or _PLAIN_WORDS.fullmatch(value):
        return Look.WORD
    if len(value) < 6 or _CODE_NAME.fullmatch(value) or _TERM.fullmatch(value):
        return Look.TERM
    has_digit, has_symbol = any(map(str.isdigit, value)), bool(_SYMBOL.search(value))
    if _NAME.fullmatch(value) or not (has_digit or has_symbol):
        return Look.NAME
    is_mixed = value not in (value.lower(), value.upper())
    is_strong = (has_digit and has_symbol) or (is_mixed and transitions >= 3)
    return Look.STRONG if is_strong and len(value) >= 8 else Look.LIKELY
