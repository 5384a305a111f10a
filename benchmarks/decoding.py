"""python -m benchmarks.decoding [tuning]: how short notes are read, however they were saved or damaged.

The notes are made of people's translations in the system's gettext catalogs (/usr/share/locale). The options were
chosen on half of the programs' catalogs; the other half is reported unless you ask for `tuning`.
"""

import gettext
import random
import re
import sys
import zlib
from collections import Counter, defaultdict
from contextlib import suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from wikifold.base.decoding import read_text
from wikifold.base.errors import UnreadableError

LOCALES = Path("/usr/share/locale")
NOTES_PER_LANGUAGE = 60
CODE_PAGES = {
    **dict.fromkeys(["de", "fr", "es", "pt", "it", "nl", "sv", "da", "fi"], "cp1252"),
    **dict.fromkeys(["pl", "cs", "hu", "hr"], "cp1250"),
    **dict.fromkeys(["ru", "uk", "bg"], "cp1251"),
    "el": "cp1253",
    "tr": "cp1254",
    "he": "cp1255",
    "ar": "cp1256",
    "lt": "cp1257",
    "th": "cp874",
    "zh_CN": "gbk",
    "zh_TW": "cp950",
    "ja": "cp932",
    "ko": "cp949",
}
_MARKUP = re.compile(r"[%<>_\\=\[\]{}|\t\n]|--")
_TYPOGRAPHY = ("It’s £{}.", "About €{}.", "{}°C", "“{}”", "– {}", "— {}…", "© {}", "{}½", "{} × 2", "• {}")


def sentences(language, tuning):
    """Pairs of an English sentence and its translation."""
    pairs = set()
    for path in sorted((LOCALES / language).glob("LC_MESSAGES/*.mo")):
        if not path.name.startswith("iso") and zlib.crc32(path.name.encode()) % 2 == tuning:
            with path.open("rb") as file, suppress(ValueError, IndexError):
                pairs |= {pair for pair in gettext.GNUTranslations(file)._catalog.items() if isinstance(pair[0], str)}
    return sorted(
        (english, own)
        for english, own in pairs
        if 25 < len(english) < 120
        and (english + own).isprintable()
        and english.isascii()
        and not own.isascii()
        and own == own.encode(CODE_PAGES[language], "replace").decode(CODE_PAGES[language])
        and not _MARKUP.search(english + own)
    )


def cases(tuning):
    """Each as its kind, its bytes and its text. A damaged one has no text: its sound words must not change."""
    chance = random.Random(tuning)
    for language, code_page in CODE_PAGES.items():
        pairs = sentences(language, tuning)
        for _ in range(NOTES_PER_LANGUAGE if len(pairs) > 20 else 0):
            picked = chance.sample(pairs, chance.choice([1, 1, 2, 3, 6, 20]))
            english, own = ("\n".join(side) + "\n" for side in zip(*picked, strict=True))
            notes = {"Windows-1252" if code_page == "cp1252" else "Other code pages": own}
            if code_page == "cp1252":
                word = chance.choice([word for word in own.split() if not word.isascii()] or ["café"])
                mark = chance.choice(_TYPOGRAPHY).format(chance.randrange(99))
                notes["Windows-1252, English"] = english.replace(" ", f" {chance.choice([word, mark])} ", 1)
            for kind, note in notes.items():
                yield kind, note.encode(code_page), note
                data = note.encode()
                yield "UTF-8", data, note
                yield "UTF-16 with a mark", note.encode("utf-16"), note
                yield "UTF-16 without", note.encode(chance.choice(["utf-16-le", "utf-16-be"])), note
                place = chance.randrange(len(data))
                yield "UTF-8, a stray byte", data[:place] + bytes([chance.randrange(128, 256)]) + data[place:], None
                place = chance.choice([place for place, byte in enumerate(data) if byte >= 0xC0])
                if not data[:place].isascii():  # or else nothing is left that shows it to be UTF-8
                    yield "UTF-8, a lost byte", data[:place] + data[place + 1 :], None
                    yield "UTF-8, cut short", data[: place + 1], None


def other_libraries():
    """A reader for each that is installed, which believes whatever it answers with its default options."""
    readers = {
        "chardet": lambda library, data: data.decode(library.detect(data)["encoding"] or "", "replace"),
        "charset_normalizer": lambda library, data: data.decode(library.detect(data)["encoding"] or "", "replace"),
        "cchardet": lambda library, data: data.decode(library.detect(data)["encoding"] or "", "replace"),
        "chardetng_py": lambda library, data: data.decode(library.detect(data, allow_utf8=True), "replace"),
        "ftfy": lambda library, data: library.guess_bytes(data)[0],
        "bs4": lambda library, data: library.UnicodeDammit.detwingle(data).decode(),
    }
    return {name: partial(read, import_module(name)) for name, read in readers.items() if find_spec(name)}


def verdict(read, data, text):
    try:
        found = read(data)
    except (UnreadableError, LookupError, UnicodeError):
        return "refused"
    undamaged = (word for word in data.decode(errors="replace").split() if "\ufffd" not in word)
    return "right" if (found == text if text else all(word in found for word in undamaged)) else "misread"


def report(name, read, notes):
    counts = defaultdict(Counter)
    for kind, data, text in notes:
        counts[kind][verdict(read, data, text)] += 1
    print(f"\n{name:<28}{'notes':>7}{'right':>9}{'refused':>9}{'misread':>9}")
    for kind, count in sorted(counts.items()):
        shares = "".join(f"{count[outcome] / count.total():>9.1%}" for outcome in ("right", "refused", "misread"))
        print(f"  {kind:<26}{count.total():>7,}{shares}")


def main():
    notes = list(cases(tuning=sys.argv[1:] == ["tuning"]))
    for name, read in ({"Wikifold": lambda data: read_text(data)[0]} | other_libraries()).items():
        report(name, read, notes)


if __name__ == "__main__":
    main()
