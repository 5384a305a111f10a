"""Renders a briefing as text for a model. What changes least comes first."""

import re
from importlib.resources import files
from itertools import groupby

from wikifold.base.clock import day
from wikifold.base.text import one_line
from wikifold.plans.briefing import (
    BriefedMessage,
    BriefedStatement,
    Briefing,
    KnownEntity,
    ListedPage,
    OpenPage,
    Window,
)

_OUR_TAGS = re.compile(
    r"<(?=/?(?:wiki|guide|pages?|entities|transcript|earlier|m|task|timeline|pairs)\b)", re.IGNORECASE
)
_GOES_ON = (
    "(It goes on in the next briefing, which can't cite these messages. File what is worth keeping now; "
    "it can be superseded later.)"
)


def instructions() -> str:
    return _read("prompt.md")


def _read(name: str) -> str:
    return files("wikifold.librarian.briefing").joinpath(name).read_text(encoding="utf-8")


def purpose_text(briefing: Briefing) -> list[str]:
    guide = [element("guide", briefing.guide)] if briefing.guide else []
    return [element("wiki", briefing.description, name=briefing.wiki_name), *guide]


def briefing_text(briefing: Briefing) -> str:
    parts = purpose_text(briefing)
    listed = "all" if briefing.all_pages_listed else "some"
    parts.append(element("pages", page_list_text(briefing.pages) or "The wiki has no pages yet.", listed=listed))
    parts += [page_text(page) for page in briefing.open_pages]
    if briefing.entities:
        parts.append(element("entities", "\n".join(map(_entity_line, briefing.entities))))
    parts += [_window_text(window) for window in briefing.windows]
    if briefing.windows:
        parts.append(element("task", f"File the transcript{'s' if len(briefing.windows) > 1 else ''} above."))
    else:
        parts.append(element("task", f"Tidy the page {briefing.open_pages[0].page.id}. {_read('tidying.md').strip()}"))
    return "\n\n".join(parts)


def page_list_text(pages: list[ListedPage]) -> str:
    lines = []
    for shelf, shelved in groupby(sorted(pages, key=lambda page: (page.shelf, page.title)), lambda page: page.shelf):
        lines += [f"Shelf: {shelf}"] if shelf else []
        lines += [f"{page.id} {page.title} ({page.words} words)" for page in shelved]
    return "\n".join(lines)


def page_text(open_page: OpenPage, *, auditing: bool = False) -> str:
    page = open_page.page
    by_hand = " (by hand)" if open_page.summary_by_hand else ""
    lines = [
        f"Summary{by_hand}: {open_page.summary or ('(none)' if auditing else '(none: write one if you file here)')}"
    ]
    for heading, statements in groupby(open_page.statements, key=lambda statement: statement.heading):
        lines += [f"### {heading}"] if heading else []
        lines += map(_audited_line if auditing else _statement_line, statements)
    if open_page.hidden:
        lines.append(f"({open_page.hidden} more, which seem beside the point)")
    attributes = {"words": str(page.words)} if auditing else {"title_fixed": "yes"} if open_page.title_by_hand else {}
    return element("page", "\n".join(lines), id=page.id, title=page.title, type=page.type, **attributes)


def _audited_line(statement: BriefedStatement) -> str:
    """A statement as an audit shows it: with its speakers, since two people may differ.

    Hand-written text is undated, as the time when it was put on the page says little of its age.
    """
    if statement.by_hand:
        return f"{statement.handle} undated (by hand): {statement.text}"
    speakers = ", ".join(statement.speakers[:3])
    return _line(statement, f"said by {speakers or 'someone'}")


def _entity_line(entity: KnownEntity) -> str:
    place = f" (on {entity.page_id})" if entity.page_id else " (recurs)" if entity.needs_page else ""
    return " = ".join([entity.name, *entity.aliases]) + place


def _statement_line(statement: BriefedStatement) -> str:
    form = "by hand" if statement.by_hand else "in a paragraph" if statement.consolidated else ""
    kind = statement.kind if statement.kind not in ("fact", "task") else ""  # a task shows by its checkbox
    return _line(statement, ", ".join(filter(None, [kind, form, "disputed" * statement.disputed])))


def _line(statement: BriefedStatement, remark: str) -> str:
    remarks = re.sub("[()]", "", "; ".join(filter(None, [remark, statement.date_note])))
    return f"{statement.handle} {day(statement.said_at)}{remarks and f' ({remarks})'}: {statement.text}"


def _window_text(window: Window) -> str:
    lines = []
    if window.earlier:
        lines.append(
            element("earlier", "\n".join(f"{message.speaker}: {message.content}" for message in window.earlier))
        )
    date = ""
    for message in window.messages:
        date_attribute = {"date": _date(message)} if _date(message) != date else {}
        date = _date(message)
        role = {"role": "assistant"} if message.role == "assistant" and message.speaker != "Assistant" else {}
        opening = _attributes(n=str(message.label), by=message.speaker, **role, **date_attribute)
        lines.append(f"<m{opening}>{_escape_tags(message.content)}</m>")
    filed_on = {"earlier_parts_filed_on": " ".join(window.filed_on[-5:])} if window.filed_on else {}
    title = {"title": window.title} if window.title else {}
    lines += [_GOES_ON] if window.has_more else []
    return "\n".join([f"<transcript{_attributes(**title, **filed_on)}>", *lines, "</transcript>"])


def _date(message: BriefedMessage) -> str:
    if message.undated:
        return "unknown"
    return f"{message.said_at:%a} {day(message.said_at)}{' assumed' if message.date_assumed else ''}"


def element(tag: str, body: str, /, **attributes: str) -> str:
    return f"<{tag}{_attributes(**attributes)}>\n{_escape_tags(body)}\n</{tag}>"


def _attributes(**values: str) -> str:
    return "".join(f' {name}="{_escape_tags(one_line(value)).replace(chr(34), "”")}"' for name, value in values.items())


def _escape_tags(text: str) -> str:
    """Keep people's text from opening or closing our tags, with a zero-width space that the checker ignores."""
    return _OUR_TAGS.sub("<\u200b", text)
