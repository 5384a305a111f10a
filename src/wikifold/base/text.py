"""Small rules about text that every layer must agree on: ids, names, sizes, and the types for outside text."""

import hashlib
import re
import secrets
import unicodedata
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, StringConstraints

from wikifold.base import limits
from wikifold.base.redaction import redact

# Lower case and without look-alikes, so that an id survives being read aloud or used as a file name.
_ID_ALPHABET = "23456789abcdefghjkmnpqrstuvwxyz"
_ID_LENGTH = 10
ID_PATTERN = f"[{_ID_ALPHABET}]{{{_ID_LENGTH}}}"

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_SURROGATE_ESCAPE = re.compile(rb"\\u[dD][89a-fA-F]")
_ESCAPES = re.compile(rb"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)
# Scripts written without spaces, in which one character is about a token and half a word.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff]")


def new_id() -> str:
    return _as_id(secrets.randbits(96))


def id_from(*parts: str) -> str:
    """An id that is always the same for the same parts."""
    return _as_id(int(digest(*parts), 16))


def _as_id(number: int) -> str:
    base = len(_ID_ALPHABET)
    return "".join(_ID_ALPHABET[number // base**place % base] for place in range(_ID_LENGTH))


def digest(*parts: str) -> str:
    return hashlib.blake2b("\x00".join(parts).encode(), digest_size=12).hexdigest()


def storable(text: str) -> str:
    """Drop NUL and mark half characters with U+FFFD: no database or UTF-8 file can hold either."""
    if (text.isascii() and "\x00" not in text) or not _UNSTORABLE.search(text):
        return text
    return text.replace("\x00", "").encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def repair_json(document: bytes) -> bytes:
    """Replace escaped half characters in JSON with U+FFFD, since strict parsers refuse a whole request over one."""
    if not _SURROGATE_ESCAPE.search(document):
        return document
    return _ESCAPES.sub(lambda match: rb"\ufffd" if match[1] else match[0], document)


def one_line(text: str) -> str:
    return " ".join(text.split())


def name_key(name: str) -> str:
    """A name's normalized form. Two names with the same key are the same name."""
    return one_line(unicodedata.normalize("NFKC", name).casefold())


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters, cut between words where the script has spaces."""
    line = one_line(text[: limit * 4])
    if len(line) <= limit:
        return line
    cut = line[: limit - 1]
    space = cut.rfind(" ")
    return (cut[:space] if space > limit // 2 else cut).rstrip(" ,;:") + "…"


def _count_unspaced(text: str) -> int:
    return 0 if text.isascii() else len(_UNSPACED.findall(text))


def count_words(text: str) -> int:
    return len(text.split()) + _count_unspaced(text) // 2


def estimate_tokens(text: str) -> int:
    unspaced = _count_unspaced(text)
    return (len(text) - unspaced) // 4 + unspaced + 1


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _clean(value: object) -> object:
    return storable(value) if isinstance(value, str) else value


def _not_blank(text: str) -> str:
    if not text:
        raise ValueError("must not be blank")
    return text


# Types for text that comes from outside. Constraints go first, so that they reach the JSON schema.
# All but `Text` lose their secrets here; messages lose theirs at intake, which counts them.
Text = Annotated[str, BeforeValidator(_clean)]
SafeText = Annotated[Text, AfterValidator(redact)]
_SAFE = (BeforeValidator(_clean), AfterValidator(redact))
PageText = Annotated[str, StringConstraints(max_length=limits.PAGE_CHARACTERS), *_SAFE]
Description = Annotated[str, StringConstraints(max_length=limits.DESCRIPTION_CHARACTERS), *_SAFE]
Line = Annotated[str, StringConstraints(max_length=limits.NAME_CHARACTERS), *_SAFE, AfterValidator(one_line)]
Name = Annotated[Line, AfterValidator(_not_blank)]
