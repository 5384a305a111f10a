"""The in-chat views: the web view's own templates without their surroundings, and text for hosts that show none.

A docstring here is a tool's description. `cursor` is the query of the same screen's address in the web view.
"""

from typing import Annotated, Any
from urllib.parse import parse_qsl

from pydantic import BaseModel, Field

from wikifold.accounts.access import WikiName
from wikifold.base.text import Description, Name, plural
from wikifold.markdown.comments import without_comments
from wikifold.operations.operation import validate
from wikifold.services.context import RequestContext
from wikifold.store.paging import REPLY_CHARACTERS
from wikifold.web.templating import CHAT_SCRIPT, CHAT_STYLES, render
from wikifold.web.views.article import ArticleQuery, TranscriptQuery, read_article, read_transcript_screen
from wikifold.web.views.shelves import ShelfFilter, read_shelves

_Cursor = Annotated[Description, Field(description="For the view's own use")]


class ChatView(BaseModel):
    title: str
    url: str
    text: str
    html: str = Field(exclude=True)  # for the view alone, so that it costs the agent no tokens


def shell() -> str:
    """The document that a host loads once, and that then shows whatever the tools return."""
    return render("chat_shell.html", styles=CHAT_STYLES, script=CHAT_SCRIPT)


def show_wiki(ctx: RequestContext, wiki: WikiName, cursor: _Cursor = "") -> ChatView:
    """Show the user a wiki's contents in the chat."""
    contents = read_shelves(ctx, wiki, validate(ShelfFilter, _parse_cursor(cursor)))
    lines = [contents.frame.description, f"{plural(contents.total, 'page')}."]
    lines += [f"- {page.title} (Page:{page.id})" for pages in contents.shelves.values() for page in pages]
    url = ctx.services.wiki_url(contents.frame.wiki_id)
    return _render_view(contents.frame.name, url, "\n".join(lines), "wiki.html", **vars(contents))


def show_page(ctx: RequestContext, page_id: Name, cursor: _Cursor = "") -> ChatView:
    """Show the user a page in the chat. To read it yourself, use get_page."""
    place = validate(ArticleQuery, _parse_cursor(cursor))
    article = read_article(ctx, page_id, place)
    page = article.page
    text = "This page was deleted." if page.status == "deleted" else without_comments(page.content)
    return _render_view(page.title, ctx.services.page_url(page.id), text, "page.html", **vars(article), place=place)


def show_transcript(
    ctx: RequestContext, transcript_id: Name, message: int | None = None, cursor: _Cursor = ""
) -> ChatView:
    """Show the user a conversation in the chat, optionally at one message."""
    place = validate(TranscriptQuery, {"at": message} | _parse_cursor(cursor))
    conversation = read_transcript_screen(ctx, transcript_id, place)
    text = "\n\n".join(
        f"{entry.message.number}. {entry.speaker}: {entry.message.content}" for entry in conversation.messages
    )
    url = ctx.services.transcript_url(conversation.transcript.transcript_id, place.at)
    return _render_view(
        conversation.transcript.title, url, text, "transcript.html", **vars(conversation), place=place, run_url=""
    )


def _parse_cursor(cursor: str) -> dict[str, Any]:
    return dict(parse_qsl(cursor, keep_blank_values=True))


def _render_view(title: str, url: str, text: str, template: str, /, **context: Any) -> ChatView:
    if len(text) > REPLY_CHARACTERS:
        text = text[:REPLY_CHARACTERS] + "\n\n(The rest is at its address.)"
    return ChatView(title=title, url=url, text=text.strip(), html=render(template, in_chat=True, url=url, **context))
