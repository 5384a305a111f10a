"""Markdown as HTML for a reader, with its links resolved to what that reader may see."""

from collections.abc import Sequence

from sqlmodel import Session, col, select

from wikifold.accounts.access import open_wiki, readable_wikis
from wikifold.base.urls import page_path, transcript_path, wiki_path
from wikifold.markdown.comments import without_comments
from wikifold.markdown.links import Ref
from wikifold.markdown.render import LinkRenderer, ParsedMarkdown, Target, parse_for_reading
from wikifold.services.context import RequestContext
from wikifold.store.tables import Transcript
from wikifold.wiki.pages.lookup import resolve_pages
from wikifold.wiki.quotes import quotes_of_messages
from wikifold.wiki.transcripts.visibility import IS_VISIBLE


def to_html(ctx: RequestContext, wiki_id: str, *texts: str) -> list[str]:
    with ctx.services.database.reading() as session:
        return to_html_in_session(session, ctx, open_wiki(session, ctx, wiki_id).id, texts)


def to_html_in_session(session: Session, ctx: RequestContext, wiki_id: str, texts: Sequence[str]) -> list[str]:
    """Render texts as HTML, within a session that has already opened the wiki."""
    parsed = [parse_for_reading(text) for text in texts]
    targets = link_targets(session, ctx, wiki_id, parsed)
    renderer = LinkRenderer(targets, quotes_of_messages(session, [ref for ref in targets if ref.message]))
    return [renderer.fill(markdown) for markdown in parsed]


def link_targets(
    session: Session, ctx: RequestContext, wiki_id: str, texts: Sequence[ParsedMarkdown]
) -> dict[Ref, Target]:
    """Where each link in the texts leads. URLs are relative, so that a reader stays on the host with their cookie."""
    refs = {link.ref for text in texts for link in text.links}
    targets = {
        ref: Target(page.title, page_path(page.id), page.summary)
        for ref, page in resolve_pages(session, wiki_id, refs).items()
    }
    if cited := {ref.target for ref in refs if ref.kind == "Transcript"}:
        query = select(Transcript.id, Transcript.wiki_id, Transcript.title, Transcript.opening)
        rows = session.exec(query.where(col(Transcript.id).in_(cited), IS_VISIBLE))
        titles = {
            transcript_id: title or opening
            for transcript_id, its_wiki_id, title, opening in rows
            if its_wiki_id == wiki_id
        }
        for ref in refs:
            if ref.kind == "Transcript" and ref.target in titles:
                targets[ref] = Target(titles[ref.target], transcript_path(ref.target, ref.message))
    if any(ref.kind == "Wiki" for ref in refs):
        targets |= {
            Ref("Wiki", wiki.id): Target(wiki.name, wiki_path(wiki.id), without_comments(wiki.description))
            for wiki in readable_wikis(session, ctx)
        }
    return targets
