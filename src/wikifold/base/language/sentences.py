"""Where sentences end. Every offset is exact, and the time taken is linear in the text's length.

`sentence_spans` cuts where a reader would, for text that is shown or filed. `possible_ends` and `fragment_spans` cut at
every stop, even that of "Dr.", for callers that lose more by a missed break than by a false one.

The rules are our own. sentencex, pySBD, ICU and their like cut inside file names, addresses or Markdown, or find no
sentences in lower-case chat.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain

# A pattern for code, links and addresses, inside which nothing ends.
UNBREAKABLE = r"`[^`\n]{1,500}`|\[[^\[\]\n]{0,300}\]\([^\s()]{1,2000}\)|https?://[^\s。！？]*[^\s.!?,)。！？]"

_STOPS = ".!?。！？"
_UNSPACED_STOPS = "。！？：\r\n"  # these need no space after them
_CLOSERS = "\"'”’)"
_OPENERS = ' \t\r\n"“([*_'

_ENDING = rf"(?<![.!?])[.!?]++[{_CLOSERS}*_]{{0,3}}(?=\s)|[。！？]++[”」』）]?"
_BOUNDARY = re.compile(rf"{UNBREAKABLE}|(?P<ending>{_ENDING})|(?P<blank_line>\n[ \t\r]*+\n)")
_ABBREVIATION = re.compile(
    r"(?:\b(?:[Mm]rs?|Ms|Dr|Prof|St|Sra?|vs|approx|ca|cf|bzw|Nr|[a-zA-Z]\.\w|[zud]\. [Bah]|[zud](?=\.$))|\.\.)\.$"
)
# These end a sentence only before a capital.
_MAYBE_ABBREVIATION = re.compile(
    r"(?:\b(?:etc|Inc|Ltd|Corp|Co|Jr|No|min|max|incl|excl|esp|[Dd]ept|[Ff]ig|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)|[\"”)])\.?$"
)
# "John F. Kennedy" and "by J. A. Smith" go on, but not "at 24 C. Roll the dough" or "Plan B. It is cheaper".
_INITIAL = re.compile(r"(?:^|[.,(]\s?|\b(?:[A-Z]\w*|by|with|from|for|of|and)\s)[A-HJ-Z]\.$")
_SURNAME = re.compile(
    r"\s(?!(?i:I|it|its|we|s?he|they|you|the[mn]?|this|that|there|an?|my|our|and|but|so|if|in|no|wh(?:at|en|y))\b(?!\.))"
    r"[^\W\d_]"
)
# A day in German, as in "am 3. März".
_AFTER_AN_ORDINAL = re.compile(
    r"(?<=\d\.) (?:Januar|Februar|März|April|Mai|Ju[nl]i|August|(?:Septem|Okto|Novem|Dezem)ber)\b"
)


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each sentence starts and ends. A blank line ends one, but a single line break may be a mere wrap."""
    boundaries = _BOUNDARY.finditer(text)
    return _spans_between(
        text, (match.end() for match in boundaries if match["blank_line"] or (match["ending"] and _is_an_end(match)))
    )


def split_sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def possible_ends(text: str, also: str = "", *, closers: bool = False) -> list[int]:
    """The offset after every stop, and after every character of `also`, such as a colon or a line break.

    With `closers`, a quote mark or a bracket may stand between a stop and its space.
    """
    return [match.end() for match in _stop_pattern(_STOPS + also, closers).finditer(text)]


def fragment_spans(text: str, also: str = "", *, closers: bool = False) -> Iterator[tuple[int, int]]:
    """The stretches between `possible_ends`. Forgetting stores hashes of them, so these rules must not change."""
    return _spans_between(text, possible_ends(text, also, closers=closers))


@cache
def _stop_pattern(stops: str, closers: bool) -> re.Pattern[str]:
    closer = f"[{_CLOSERS}]?" if closers else ""
    return re.compile(rf"[{re.escape(stops)}](?:(?<=[{_UNSPACED_STOPS}])|{closer}(?=\s))")


def _is_an_end(ending: re.Match[str]) -> bool:
    text, end = ending.string, ending.end()
    before = text[max(end - 10, 0) : end]
    if _ABBREVIATION.search(before) or _AFTER_AN_ORDINAL.match(text, end):
        return False
    if _MAYBE_ABBREVIATION.search(before):
        return text[end : end + 6].lstrip(_OPENERS)[:1].isupper()
    return not (before[-2:].isupper() and _INITIAL.search(text[max(end - 20, 0) : end]) and _SURNAME.match(text, end))


def _spans_between(text: str, ends: Iterable[int]) -> Iterator[tuple[int, int]]:
    """The stretches up to each end and after the last, without the space around them. Blank ones are left out."""
    start = 0
    for end in chain(ends, [len(text)]):
        if stretch := text[start:end].lstrip():
            yield end - len(stretch), end - len(stretch) + len(stretch.rstrip())
        start = end
