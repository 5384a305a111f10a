"""Cut a message into sentences, keeping code, links and tables whole."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt

from wikifold.base.language.sentences import UNBREAKABLE, split_sentences

# Only the block structure is wanted. Quoted lines are left as text, so that each stays a literal part of the message.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "blockquote", "reference"])

_GAP = re.compile(rf"{UNBREAKABLE}|(?P<gap>[\s，、])")
_LABEL = re.compile(r"\*\*[^*]{1,80}\*\*:?")
_PLAIN_START = re.compile(r"[^\W\d_]")
_LONGEST_SENTENCE = 900  # characters; only unpunctuated captions and pasted data run longer


@dataclass
class Segment:
    """A sentence, a code fence or a table."""

    text: str  # as it stands in the message, spacing aside
    paragraph: int
    section: str = ""  # the heading that it stands under in its message
    is_block: bool = False
    depth: int = 0  # how many lists it is inside
    marker: str = ""  # "-" or "2.", if it opens a list item
    is_label: bool = False  # a heading, or a line in bold that serves as one

    @property
    def in_list(self) -> bool:
        return self.depth > 0


def split_segments(content: str) -> list[Segment]:
    if "\n" not in content and "\r" not in content and _PLAIN_START.match(content):
        return [Segment(sentence, 0) for sentence in _short_sentences(content)]

    segments: list[Segment] = []
    lines = re.split(r"\r\n|\r|\n", content)
    tokens = _PARSER.parse(content)
    section, depth, paragraph = "", 0, 0
    markers: dict[int, str] = {}  # by the index of the segment that opens the item
    for index, token in enumerate(tokens):
        paragraph += 1
        if token.type == "list_item_open":
            depth += 1
            markers[len(segments)] = f"{token.info}." if token.info else "-"
        elif token.type == "list_item_close":
            depth -= 1
        elif token.type in ("fence", "code_block") and token.content.strip():
            mark = token.markup or "````"
            fence = f"{mark}{token.info.strip()}\n{token.content.rstrip()}\n{mark}"
            segments.append(Segment(fence, paragraph, section, is_block=True, depth=depth))
        elif token.type == "table_open" and token.map:
            table = "\n".join(line.strip() for line in lines[token.map[0] : token.map[1]])
            segments.append(Segment(table, paragraph, section, is_block=True, depth=depth))
        elif token.type == "inline" and tokens[index - 1].type in ("heading_open", "paragraph_open"):
            is_heading = tokens[index - 1].markup.startswith("#")
            for line in _unwrap_lines(token.content):
                paragraph += 1
                if is_heading or (not depth and _LABEL.fullmatch(line)):
                    section = line
                    segments.append(Segment(line, paragraph, section, is_label=True))
                else:
                    segments.extend(Segment(text, paragraph, section, depth=depth) for text in _short_sentences(line))
    for index, segment in enumerate(segments):
        segment.marker = markers.get(index, "") if segment.in_list else ""
    return segments


def _unwrap_lines(paragraph: str) -> list[str]:
    """A paragraph's lines, with wrapped ones joined again. In chat, a new line is otherwise a new thought."""
    lines: list[list[str]] = []
    for line in paragraph.split("\n"):
        last = lines[-1][-1] if lines else ""
        runs_on = last.endswith(",") or (len(last) > 55 and last[-1] not in ".!?。！？:")
        if runs_on and not line.lstrip().startswith((">", "•")):
            lines[-1].append(line.strip())
        else:
            lines.append([line.lstrip(">• \t").rstrip()])
    return [" ".join(parts) for parts in lines]


def _short_sentences(line: str) -> list[str]:
    return [part for sentence in split_sentences(line) for part in _split_if_long(sentence)]


def _split_if_long(sentence: str) -> Iterator[str]:
    start = 0
    if len(sentence) > _LONGEST_SENTENCE:
        for match in _GAP.finditer(sentence):
            if match["gap"] and match.end() - start > _LONGEST_SENTENCE // 2:
                yield sentence[start : match.end()].strip()
                start = match.end()
    if rest := sentence[start:].strip():
        yield rest
