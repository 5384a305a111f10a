"""Finds a plan's quotes, links and code in what was really said."""

import re
from functools import lru_cache
from urllib.parse import unquote

from wikifold.base.language.sentences import possible_ends
from wikifold.base.text import count_words, one_line, shorten
from wikifold.markdown.links import inline_tokens

# What models change without meaning to when they copy: spacing, quote marks, emphasis, and the kind of dash.
_SIGNIFICANT = re.compile(r"""[^\s"'`´‘’‚‛“”„‟«»‹›「」*_\\\u200b-\u200d\ufeff]""")
_DASHES = str.maketrans(dict.fromkeys("‐‑‒–—−", "-"))
_SHORTEST_QUOTE = 6
_URL = re.compile(r"(?:\b[a-z][a-z0-9+.-]{1,15}://|\bwww\.|\bmailto:)[^\s<>\"`\[\]\u3000-\u303f\uff00-\uffef]+", re.I)
_CODE_WORD = re.compile(r"\w+|[^\w\s]")
_AFTER_URL = ".,;:!?)*_'’”"


def find_quote(quote: str, content: str) -> str | None:
    """The words of the content that the quote stands for, exactly as they were written."""
    quote = quote.strip().removeprefix("…").removeprefix("...").removesuffix("…").removesuffix("...").strip()
    if quote and quote in content:
        return quote
    wanted, _ = _significant_characters(quote)
    letters, offsets = _significant_characters(content)
    start = letters.find(wanted) if wanted else -1
    return content[offsets[start] : offsets[start + len(wanted) - 1] + 1] if start >= 0 else None


def sentence_around(quote: str, content: str) -> str:
    """The sentences in which a quote stands, from the nearest possible break on either side."""
    start = content.find(quote)
    breaks = [0, *possible_ends(content, "\n"), len(content)]
    return content[max(b for b in breaks if b <= start) : min(b for b in breaks if b >= start + len(quote))].strip()


def is_long_enough(quote: str, content: str) -> bool:
    """Whether a quote is long enough to be evidence. A few letters occur in any message, unless they are all of it."""
    return len(quote) >= _SHORTEST_QUOTE or count_words(quote) > 1 or len(content.strip()) <= 2 * len(quote)


def ungrounded(text: str, evidence: str) -> list[str]:
    """The URLs and code in a text that its evidence lacks."""
    urls, code = _urls_and_code(text)
    if not urls and not code:
        return []
    spaced, decoded = one_line(evidence), unquote(evidence)
    missing = [url for url in urls if not _has_url(decoded, url) and not _has_url(decoded.replace("\\", ""), url)]
    missing += [piece for piece in code if one_line(piece) not in spaced]
    return [shorten(piece, 80) for piece in dict.fromkeys(missing)]


def updated_code(text: str, old_text: str, said: str) -> list[str]:
    """The code in a text that is the old text's with new values in it, each of which was said."""
    old_commands = [_CODE_WORD.findall(code) for code in _urls_and_code(old_text)[1]]
    values = set(_CODE_WORD.findall(said)) if old_commands else set()

    def updates(words: list[str], old_words: list[str]) -> bool:
        changed = [word for word, old in zip(words, old_words, strict=False) if word != old]
        is_mostly_kept = len(words) == len(old_words) and 2 * len(changed) < len(words)
        return is_mostly_kept and all(word.isalnum() and word in values for word in changed)

    return [
        code for code in _urls_and_code(text)[1] if any(updates(_CODE_WORD.findall(code), old) for old in old_commands)
    ]


def _urls_and_code(text: str) -> tuple[list[str], list[str]]:
    urls: list[str] = []
    code: list[str] = []
    in_link = False
    for token in inline_tokens(text):
        if token.type in ("code_inline", "fence", "code_block"):
            code.append(token.content)
        elif token.type == "image":
            urls.append(str(token.attrs["src"]))
        elif token.type in ("link_open", "link_close"):
            # A written-out address is checked as the text that it is.
            in_link = token.type == "link_open" and token.markup in ("linkify", "autolink")
            if token.type == "link_open" and not in_link and "ref" not in token.meta:
                urls.append(str(token.attrs["href"]))
        elif in_link:
            urls.append(token.content)
        else:
            urls += [url.rstrip(_AFTER_URL) for url in _URL.findall(token.content)]
    return [unquote(url) for url in urls], code


def _has_url(evidence: str, url: str) -> bool:
    """Whether the evidence has this whole URL: `https://example.co` is part of `https://example.com`, another site."""
    return re.search(re.escape(url) + r"(?![A-Za-z0-9@]|[.-][A-Za-z0-9])", evidence) is not None


@lru_cache(maxsize=16)
def _significant_characters(text: str) -> tuple[str, list[int]]:
    """The characters of a text that count when quotes are matched, and the offset of each."""
    matches = list(_SIGNIFICANT.finditer(text))
    return "".join(match[0].lower()[0] for match in matches).translate(_DASHES), [match.start() for match in matches]
