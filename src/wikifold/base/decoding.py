"""Bytes into text, however the file was saved. `benchmarks.decoding` measures the options given to chardet."""

import codecs
import io
import re
from collections.abc import Callable
from functools import partial
from typing import IO, TextIO

import chardet

from wikifold.base.errors import UnreadableError

# Stands in decoded text for each byte that could not be read. It is half a character, so no valid file has it.
BAD_BYTE = "\udcff"

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# What editors save today. Each rarer code page on this list would be a wrong guess for some files in a common one.
_CODE_PAGES = (
    *("cp874", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("gb18030", "big5", "cp932", "euc-jp", "cp949", "koi8-r"),
)
# chardet rules UTF-8 out at one bad byte. The smaller its sample, the less often that byte is in it.
_BYTES_BEFORE, _BYTES_AFTER = 16, 32
_BYTES_AFTER_LONE_BYTE = 4_000
# The confidence by which a code page must lead any other reading of the file, to be believed.
# Windows-1252 is by far the most common, so it needs less.
_LEAD, _LEAD_OF_WINDOWS_1252 = 0.05, 0.01
_SIGNATURE_BYTES = 16
_CHUNK_BYTES = 200_000
_NON_ASCII, _NON_ASCII_RUN = re.compile(rb"[\x80-\xff]"), re.compile(rb"[\x80-\xff]{2}")


codecs.register_error("wikifold.mark", lambda error: (BAD_BYTE, error.end))


class NotTextError(UnreadableError):
    pass


def decoded(data: IO[bytes], *, code_pages: bool = True, may_be_binary: bool = True) -> TextIO:
    """A seekable stream as text, with line feeds for line endings. Its reader must look for `BAD_BYTE`."""
    sample, surroundings = _sample(data)
    data.seek(0)
    best, *others = chardet.detect_all(
        sample.replace(b"\x1b[", b"  "),  # a terminal's colours would pass for binary data
        ignore_threshold=True,
        include_encodings=_UNICODE + _CODE_PAGES * code_pages,
        no_match_encoding="utf-8",
    )
    if may_be_binary and not best["encoding"]:
        raise NotTextError(f"it is not text ({best['mime_type']}). Save or export it as text first.")
    encoding = best["encoding"] or "utf-8"
    is_trusted = is_unicode(encoding) or (not sample.isascii() and _is_clear_winner(best, others, surroundings))
    return io.TextIOWrapper(data, encoding if is_trusted else "utf-8", errors="wikifold.mark")


def read_text(data: bytes) -> tuple[str, str]:
    """A whole file's text and encoding. A file that is damaged, or whose code page can't be told, is refused."""
    stream = decoded(io.BytesIO(data))
    return require_intact(stream.read(), stream.encoding), stream.encoding


def edit_text(data: bytes, edit: Callable[[str], str]) -> bytes:
    """Change a file's text, keeping its encoding, its line endings and any damaged bytes."""
    try:
        encoding = decoded(io.BytesIO(data)).encoding
        text = data.decode(encoding, "surrogateescape")
        return data if (edited := edit(text)) == text else edited.encode(encoding, "surrogateescape")
    except (NotTextError, UnicodeError):
        return edit(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def require_intact(text: str, encoding: str) -> str:
    """Return the text, or raise if it has a byte that could not be read."""
    if (position := text.find(BAD_BYTE)) >= 0:
        raise UnreadableError(describe_bad_byte(text.count("\n", 0, position) + 1, encoding))
    return text


def describe_bad_byte(line: int, encoding: str) -> str:
    return (
        f"line {line:,} has a byte that is not valid {encoding.upper().removesuffix('-SIG')}: the file is damaged or "
        "cut off there, or is in a code page that can't be told for sure. Check that line, and save the file as UTF-8."
    )


def describe_guess(encoding: str) -> str | None:
    """What to tell someone whose file was read in this encoding, if that was a guess."""
    if is_unicode(encoding):
        return None
    return (
        f"it is not valid UTF-8, and was read as {encoding}. If its accents look wrong, it is in another code page "
        "or is damaged UTF-8: correct it, and save it as UTF-8."
    )


def is_unicode(encoding: str) -> bool:
    return encoding.lower().startswith("utf")


def _sample(data: IO[bytes]) -> tuple[bytes, bytes]:
    """The bytes that say most about the encoding, and the larger piece of the file that they are from.

    They are the file's signature and its first run of non-ASCII bytes, however far in; or else a lone such byte.
    """
    opening = chunk = data.read(_CHUNK_BYTES)
    match = run = None
    while chunk:
        following = data.read(_CHUNK_BYTES)
        piece = chunk + following[: _BYTES_AFTER * 2]
        if not chunk.isascii():
            run = _NON_ASCII_RUN.search(piece, 0, len(chunk) + 1)
            match = run or match or _NON_ASCII.search(piece)
            if run:
                break
        chunk = following
    if not match:
        return opening, opening
    position = match.start() // 4 * 4  # in step with the units of UTF-16 and UTF-32
    start = max(position - _BYTES_BEFORE, 0)
    signature = opening[: min(start, _SIGNATURE_BYTES) if match.string.startswith(opening) else _SIGNATURE_BYTES]
    return signature + match.string[start : position + (_BYTES_AFTER if run else _BYTES_AFTER_LONE_BYTE)], match.string


def _is_clear_winner(best: chardet.DetectionDict, others: list[chardet.DetectionDict], data: bytes) -> bool:
    """Whether the best guess leads the code pages that could read these bytes too, but as other text."""
    decode = partial(data.decode, errors="replace")
    text = decode(best["encoding"] or "")
    readings = ((other["confidence"], decode(other["encoding"] or "")) for other in others)
    rivals = (
        score
        for score, other_text in readings
        if other_text != text and other_text.count("\ufffd") <= text.count("\ufffd")
    )
    return best["confidence"] - next(rivals, 0) >= (_LEAD_OF_WINDOWS_1252 if text == decode("cp1252") else _LEAD)
