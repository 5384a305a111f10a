"""Bytes into text, however the file was saved."""

import io
from typing import IO, TextIO

import chardet

from wikifold.importing.problems import UnreadableError

_SAMPLE_BYTES = 200_000
# What editors save today. Each rarer code page on this list would be a wrong guess for some files in a common one.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp874", "cp1250", "cp1251"),
    *("cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "gb18030", "big5", "cp932", "euc-jp", "cp949", "koi8-r"),
)


class NotTextError(UnreadableError):
    pass


def decoded(data: IO[bytes]) -> TextIO:
    """A seekable stream as text, with line feeds for line endings. Closing it closes the stream."""
    guess = chardet.detect(data.read(_SAMPLE_BYTES), include_encodings=_ENCODINGS)
    if not (encoding := guess["encoding"]):
        raise NotTextError(f"it is not text ({guess['mime_type']}). Save or export it as text first.")
    data.seek(0)
    # Only the file's opening was seen, and its first accent may come later.
    return io.TextIOWrapper(data, "utf-8" if encoding == "ascii" else encoding, errors="replace")
