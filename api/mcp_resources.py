"""Wikis and pages as MCP resources. They are read through the tools, and so with the tools' access checks."""

import re
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import unquote

from mcp.types import Completion, ListResourcesResult, Resource, ResourceTemplate, TextResourceContents
from pydantic import TypeAdapter

from wikifold.base.errors import NotFoundError
from wikifold.base.text import name_key
from wikifold.markdown.comments import without_comments
from wikifold.operations.pages import PageList, PageView
from wikifold.operations.wikis import WikiHead, WikiView
from wikifold.store.paging import decode_cursor, encode_cursor

# Runs the tool of that name with keyword arguments, as the caller.
Run = Callable[..., Awaitable[Any]]

_MARKDOWN = "text/markdown"
_WIKI = "wikifold://wiki/{wiki}"
_PAGE = "wikifold://page/{page_id}"
_URI = re.compile(r"wikifold://(wiki|page)/(.+)")
_RESOURCES_PER_REPLY = 100
_COMPLETIONS = 100  # the protocol's limit
_PLACE = TypeAdapter(tuple[str, str | None])  # a wiki, and the cursor of its pages

TEMPLATES = [
    ResourceTemplate(
        uri_template=_WIKI, name="wiki", description="A wiki's contents, by its name or id.", mime_type=_MARKDOWN
    ),
    ResourceTemplate(uri_template=_PAGE, name="page", description="A page, by its id.", mime_type=_MARKDOWN),
]


async def list_resources(run: Run, cursor: str | None) -> ListResourcesResult:
    """Every wiki comes first, for hosts that follow no cursor; then the pages, wiki by wiki."""
    wikis = await _all_wikis(run)
    first_id, page_cursor = decode_cursor(_PLACE, cursor) if cursor else ("", None)
    resources = [] if cursor else [_listed(_WIKI.format(wiki=one.wiki_id), one.name, one.description) for one in wikis]
    for wiki in sorted((one for one in wikis if one.wiki_id >= first_id), key=lambda one: one.wiki_id):
        if len(resources) >= _RESOURCES_PER_REPLY:
            return ListResourcesResult(resources=resources, next_cursor=encode_cursor(_PLACE, (wiki.wiki_id, None)))
        found: PageList = await run(
            "list_pages", wiki=wiki.wiki_id, cursor=page_cursor if wiki.wiki_id == first_id else None
        )
        resources += [
            _listed(_PAGE.format(page_id=page.page_id), f"{wiki.name} › {page.title}", page.summary)
            for page in found.pages
        ]
        if found.next_cursor:
            next_cursor = encode_cursor(_PLACE, (wiki.wiki_id, found.next_cursor))
            return ListResourcesResult(resources=resources, next_cursor=next_cursor)
    return ListResourcesResult(resources=resources)


async def read_resource(run: Run, uri: str) -> TextResourceContents:
    match = _URI.fullmatch(uri)
    if not match:
        raise NotFoundError(f"There is no such resource. Their addresses are {_WIKI} and {_PAGE}.")
    read = _read_wiki if match[1] == "wiki" else _read_page
    return TextResourceContents(uri=uri, mime_type=_MARKDOWN, text=await read(run, unquote(match[2])))


async def complete(run: Run, argument: str, typed: str) -> Completion:
    """Wikis' names, for the prompts and the template alike."""
    wikis = await _all_wikis(run) if argument == "wiki" else []
    names = [wiki.name for wiki in wikis if name_key(typed) in name_key(wiki.name)]
    return Completion(values=names[:_COMPLETIONS], total=len(names), has_more=len(names) > _COMPLETIONS)


def _listed(uri: str, name: str, description: str) -> Resource:
    return Resource(uri=uri, name=name, description=without_comments(description) or None, mime_type=_MARKDOWN)


async def _read_wiki(run: Run, name: str) -> str:
    wiki: WikiView = await run("get_wiki", wiki=name)
    rest = wiki.next_cursor and f'The list goes on: call `get_wiki` with the cursor "{wiki.next_cursor}".'
    return _paragraphs(f"# {wiki.name}", *map(without_comments, (wiki.description, wiki.content)), rest)


async def _read_page(run: Run, page_id: str) -> str:
    page: PageView = await run("get_page", page_id=page_id)
    content, part = page.content, page
    while part.next_cursor:
        part = await run("get_page", page_id=page_id, cursor=part.next_cursor)
        content += part.content
    content = without_comments(content)
    return _paragraphs(f"# {page.title}", content, f"---\n\nPage:{page.page_id}, revision {page.revision}, {page.url}")


def _paragraphs(*texts: str | None) -> str:
    return "\n\n".join(text.rstrip("\n") for text in texts if text) + "\n"


async def _all_wikis(run: Run) -> list[WikiHead]:
    part = await run("list_wikis")
    wikis: list[WikiHead] = list(part.wikis)
    while part.next_cursor:
        part = await run("list_wikis", cursor=part.next_cursor)
        wikis += part.wikis
    return wikis
