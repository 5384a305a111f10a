"""One page as Markdown that needs no Wikifold to be read, for copies that are kept in other programs."""

import re
from collections.abc import Callable

from sqlmodel import Session, select

from wikifold.base.text import name_key
from wikifold.markdown.comments import without_comments
from wikifold.markdown.compose import escape
from wikifold.services.context import Services
from wikifold.store.tables import Page, Transcript, Wiki
from wikifold.wiki.files.link_syntax import REF, FoundLink, replace_links, with_line_feeds
from wikifold.wiki.files.records import merged_into, read_records
from wikifold.wiki.files.schema_v3 import with_fence_closed
from wikifold.wiki.files.timeline import write_timeline
from wikifold.wiki.pages.lookup import pages_by_id, pages_by_name
from wikifold.wiki.transcripts.visibility import IS_VISIBLE


def portable_markdown(
    services: Services, session: Session, page: Page, address_of: Callable[[str], str] | None = None
) -> str:
    """Render a page's content and timeline, without its title.

    Links lead to the web view, except that `address_of`, if given, maps page ids to their addresses.
    """
    page_url = address_of or services.page_url
    (record,) = read_records(session, [page.id], merged_into(session, page.id))

    def destination(ref: re.Match[str]) -> tuple[str, str] | None:
        kind, target, message = ref.groups()
        if kind == "Page" and (target_page := pages_by_id(session, page.wiki_id, [target]).get(target)):
            return target_page.title, page_url(target_page.id)
        cited = select(Transcript).where(Transcript.id == target, Transcript.wiki_id == page.wiki_id, IS_VISIBLE)
        if kind == "Transcript" and (transcript := session.exec(cited).first()):
            return transcript.label, services.transcript_url(target, int(message) if message else None)
        if kind == "Wiki" and target == page.wiki_id:
            return session.get_one(Wiki, target).name, services.wiki_url(target)
        return None

    def replacement(link: FoundLink) -> str | None:
        if link.form == "wikilink":
            named = pages_by_name(session, page.wiki_id, [name_key(link.target)]).get(name_key(link.target))
            return f"[{link.label or escape(link.target)}]({page_url(named.id)})" if named else None
        if not ((ref := REF.fullmatch(link.target)) and (resolved := destination(ref))):
            return None
        return resolved[1] if link.form == "address" else f"[{escape(resolved[0])}]({resolved[1]})"

    parts = [
        with_fence_closed(with_line_feeds(without_comments(record.content))),
        write_timeline(entry._replace(event=without_comments(entry.event)) for entry in record.events)
        if record.timeline
        else "",
    ]
    return replace_links("\n\n".join(filter(None, parts)).rstrip("\n") + "\n", replacement)
