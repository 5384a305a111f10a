"""Operations that change a part of a page, or its status, without its content being sent again."""

from typing import Annotated

from pydantic import Field
from sqlmodel import Session

from wikifold.accounts.access import open_page, open_transcript
from wikifold.base import limits
from wikifold.base.clock import now
from wikifold.base.errors import ConflictError, InvalidInputError, NotFoundError
from wikifold.base.redaction import redact
from wikifold.base.text import Description, Name, PageText, name_key, shorten
from wikifold.base.vocabulary import KEY_FACTS, RELATIONS, SUMMARY
from wikifold.markdown import compose
from wikifold.markdown.blocks import parse
from wikifold.markdown.document import Document
from wikifold.markdown.links import plain
from wikifold.operations.pages import PageView, edit_by_hand, page_view, stale_copy_for, with_notice
from wikifold.services.context import RequestContext
from wikifold.store.changes import require_revision
from wikifold.store.tables import Message, Page
from wikifold.wiki.history.log import former_status
from wikifold.wiki.pages.hand_edits import replace_content
from wikifold.wiki.transcripts.conversation import Moment


def edit_page(
    ctx: RequestContext,
    page_id: Name,
    text: PageText,
    section: Annotated[Name | None, Field(description="The heading whose whole section `text` replaces")] = None,
    find: Annotated[PageText | None, Field(description="Or the exact text that it replaces; must occur once")] = None,
    base_revision: Annotated[int | None, Field(description="Required with section")] = None,
) -> PageView:
    """Replace one section of a page, or one piece of its text."""
    if bool(section) == bool(find):
        raise InvalidInputError("Give either section or find.")
    with ctx.services.database.writing() as session:
        page = open_page(session, ctx, page_id, write=True)
        if base_revision is not None:
            require_revision("page", page.revision, base_revision)
        if find:
            content = _with_text_replaced(page.content, find, text)
        elif section and base_revision is not None:
            content = _with_section_replaced(page.content, section, text)
        else:
            raise InvalidInputError(
                "base_revision is required with section, or facts filed since you read it could be lost."
            )
        if len(content) > limits.PAGE_CHARACTERS:
            raise InvalidInputError(f"The page would pass the limit of {limits.PAGE_CHARACTERS:,} characters.")
        stale_copy = stale_copy_for(session, page)
        if (content := stale_copy.content(content)) != page.content:
            editor = edit_by_hand(session, ctx, page, "Edited")
            replace_content(editor, redact(content))  # a secret may be whole only now
            editor.save()
        return with_notice(page_view(session, ctx, page), stale_copy)


def append_timeline(
    ctx: RequestContext,
    page_id: Name,
    event: Description,
    source: Annotated[Description, Field(description="Transcript:<id>#m<number>, a URL, or who said so")],
    at: Moment = None,
) -> PageView:
    """Add an entry to a page's timeline. Entries can't be edited afterwards."""
    if not (event.strip() and source.strip()):
        raise InvalidInputError("An entry needs both an event and a source.")
    with ctx.services.database.writing() as session:
        page = open_page(session, ctx, page_id, write=True)
        editor = edit_by_hand(session, ctx, page, "Added to the timeline of")
        if source.startswith("Transcript:"):
            editor.note_by_hand(
                compose.as_commented_prose(event), at or now(), *_cited_message(session, ctx, page, source)
            )
        else:
            parts = (event, f"(source: {source.strip()})")
            editor.note_by_hand(" ".join(map(compose.as_commented_prose, parts)), at or now())
        editor.save()
        return page_view(session, ctx, page)


def delete_page(ctx: RequestContext, page_id: Name) -> PageView:
    """Delete a page, and learn what links to it. restore_page brings it back."""
    with ctx.services.database.writing() as session:
        page = open_page(session, ctx, page_id, write=True)
        editor = edit_by_hand(session, ctx, page, "Deleted")
        editor.update(status="deleted")
        editor.save()
        return page_view(session, ctx, page, backlinks=True)


def restore_page(ctx: RequestContext, page_id: Name) -> PageView:
    """Give a deleted or archived page back the status that it had."""
    with ctx.services.database.writing() as session:
        page = open_page(session, ctx, page_id, write=True, deleted=True)
        if page.status in ("deleted", "archived"):
            editor = edit_by_hand(session, ctx, page, "Restored")
            editor.update(status=former_status(session, page))
            editor.save()
        return page_view(session, ctx, page, backlinks=True)


def _with_text_replaced(content: str, find: str, text: str) -> str:
    if "\r" not in find:  # nobody types a page's line endings
        find, text = (part.replace("\n", compose.line_ending(content)) for part in (find, text.replace("\r\n", "\n")))
    count = content.count(find)
    if count != 1:
        advice = "Give more of the text around it." if count else "Read the page again: it may have changed."
        raise ConflictError(f"{shorten(find, 60)!r} occurs {count} times on the page, so nothing was written. {advice}")
    return content.replace(find, text)


def _with_section_replaced(content: str, section: str, text: str) -> str:
    """The content with one section's body replaced. A missing standard section is created.

    A section runs to the next heading of its level or higher.
    """
    document, title_key = Document(content), name_key(section.lstrip("# "))
    pieces = document.pieces()
    starts = [
        i
        for i, piece in enumerate(pieces)
        if piece.level and title_key in (name_key(piece.title), name_key(plain(piece.title)))
    ]
    if len(starts) > 1:
        raise InvalidInputError(f"{len(starts)} sections are called {section!r}. Use find instead.")
    new_blocks = list(parse(text + "\n"))
    if new_blocks and new_blocks[0].level and name_key(new_blocks[0].title) == title_key:
        del new_blocks[0]  # the heading was sent along
    if starts:
        level = pieces[starts[0]].level
        end = next((i for i in range(starts[0] + 1, len(pieces)) if 0 < pieces[i].level <= level), len(pieces))
        document.splice(starts[0] + 1, end, new_blocks, as_written=True)
    elif standard_title := {name_key(title): title for title in (SUMMARY, KEY_FACTS, RELATIONS)}.get(title_key):
        start = document.ensure_section(standard_title) + 1
        document.splice(start, start, new_blocks, as_written=True)
    else:
        headings = ", ".join(repr(piece.title) for piece in pieces if piece.level)
        raise NotFoundError(f"The page has no section {section!r}. It has {shorten(headings, 400) or 'no headings'}.")
    return document.render()


def _cited_message(session: Session, ctx: RequestContext, page: Page, source: str) -> tuple[str, int | None]:
    transcript = open_transcript(session, ctx, source)
    _, _, number = source.strip().partition("#m")
    message = session.get(Message, (transcript.id, int(number))) if number.isdecimal() and len(number) < 10 else None
    if transcript.wiki_id != page.wiki_id or (number and message is None):
        raise NotFoundError(f"{source!r} is not a message in this wiki.")
    return transcript.id, int(number) if number else None
