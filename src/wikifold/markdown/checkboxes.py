"""The checkboxes in a text, at any depth of list: finding them, ticking one, and showing one as HTML."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from datetime import date
from html import escape
from itertools import pairwise

from markdown_it.token import Token

from wikifold.base.redaction.spans import replace_spans
from wikifold.base.text import digest, one_line, shorten
from wikifold.base.vocabulary import Progress
from wikifold.markdown.blocks import block_tokens, split_lines
from wikifold.markdown.comments import comment_spans
from wikifold.markdown.links import plain, split_citations
from wikifold.markdown.tasks import Task, read_task, without_checkbox

_BOX = re.compile(r"\[[ xX-]\][ \t]")
_BEFORE_BOX = re.compile(rf"(?:[ \t>]|(?:[-*+]|\d{{1,9}}[.)])[ \t])*+(?={_BOX.pattern})")
_BOX_WIDTH = len("[ ]")
_LABEL_CHARACTERS = 200


@dataclass(frozen=True)
class Checkbox:
    task: Task
    line: int
    column: int
    anchor: str  # the same for as long as its words, owner and date are

    @property
    def key(self) -> str:
        """A name for it as it now stands, state and all."""
        return f"{self.anchor}-{self.task.progress}"


def find_checkboxes(content: str) -> list[Checkbox]:
    """The checkboxes that open a list item or paragraph. Those in code or in a comment are only text."""
    if not _BOX.search(content):
        return []
    blanks = ((start, end, "\n" * content.count("\n", start, end)) for start, end in comment_spans(content))
    shown = replace_spans(content, blanks)
    lines, shown_lines, tokens = split_lines(content), split_lines(shown), block_tokens(shown)
    found, seen = [], Counter[str]()
    for opening, inline in pairwise(tokens):
        if opening.type != "paragraph_open" or not opening.map:
            continue
        task, before = read_task(split_citations(inline.content)[0]), _BEFORE_BOX.match(lines[opening.map[0]])
        # After a comment that ends on this line, the box that is shown is not the line's first.
        if task and before and shown_lines[opening.map[0]].startswith(before.string[: before.end() + _BOX_WIDTH]):
            words = one_line(str(replace(task, progress="open")))
            seen[words] += 1
            found.append(Checkbox(task, opening.map[0], before.end(), f"task-{digest(words, str(seen[words]))[:12]}"))
    return found


def with_progress(content: str, checkbox: Checkbox, progress: Progress) -> str:
    """The content with one character changed: the one in this checkbox."""
    lines, box = split_lines(content), str(Task("", progress))[:_BOX_WIDTH]
    line = lines[checkbox.line]
    lines[checkbox.line] = line[: checkbox.column] + box + line[checkbox.column + _BOX_WIDTH :]
    return "".join(lines)


# As HTML.


def html_token(markup: str) -> Token:
    return Token("html_inline", "", 0, content=markup)


def as_task(words: list[Token], checkbox: Checkbox, today: date, action: str) -> list[Token]:
    """A paragraph's inline tokens, up to its citations, as a checkbox, its words, and then its owner and date.

    With an `action`, the checkbox is a button that posts there through the screen's form called `tasks`.
    """
    task, first = checkbox.task, words[0] if words else None
    if first is None or first.type != "text" or not _BOX.match(first.content):
        return words  # a link definition has made `[x]` a link
    first.content = without_checkbox(first.content + ".")[:-1]
    last = next((token for token in reversed(words) if token.content.strip()), first)
    details = ""
    if last.type == "text" and (tail := read_task(f"[ ] .{last.content.rstrip()}")):
        last.content, details = tail.words[1:], _details(replace(tail, progress=task.progress), today)
    tag = "s" if task.progress == "dropped" else "span"
    control = Token("html_inline", "", 0, content=_control(checkbox, action), meta={"is_checkbox": True})
    return [control, html_token(f'<{tag} class="task {task.progress}">'), *words, html_token(f"</{tag}>{details}")]


def _control(checkbox: Checkbox, action: str) -> str:
    progress = checkbox.task.progress
    label = escape(shorten(plain(checkbox.task.words), _LABEL_CHARACTERS) + " (dropped)" * (progress == "dropped"))
    shared = f'class="tick {progress}" aria-label="{label}"'
    if not action:
        return f'<input type="checkbox" {shared} disabled{" checked" * (progress == "done")}>'
    checked = {"open": "false", "done": "true", "dropped": "mixed"}[progress]
    address = f"{escape(action)}?state={'done' if progress == 'open' else 'open'}"
    return (
        f'<button role="checkbox" aria-checked="{checked}" {shared} id="{checkbox.anchor}" form="tasks" name="task" '
        f'value="{checkbox.key}" formaction="{address}"></button>'
    )


def _details(task: Task, today: date) -> str:
    parts = [f'<span class="unseen">Owner: </span>{escape(task.owner)}'] if task.owner else []
    if due := task.due:
        when = f'<time datetime="{due}">{due.day} {due:%b} {due.year}</time>'
        is_overdue = task.progress == "open" and due < today
        parts.append(f'<span class="overdue">overdue since {when}</span>' if is_overdue else f"due {when}")
    return f' <span class="task-details">{" · ".join(parts)}</span>' if parts else ""
