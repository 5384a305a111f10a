"""Finding pages by id or by any of their names, within one wiki."""

from collections.abc import Collection, Iterable

from sqlalchemy import ColumnElement, and_, bindparam
from sqlalchemy.orm import defer
from sqlmodel import Session, col, select

from wikifold.markdown.links import Ref, plain, refs_in
from wikifold.store.tables import Alias, Change, Derivation, Link, Page
from wikifold.store.tables.copies import Properties

UNMERGED = col(Page.merged_into).is_(None)
EXISTS = and_(UNMERGED, col(Page.status) != "deleted")
LISTED = and_(UNMERGED, col(Page.status).not_in(["archived", "deleted"]))
# A title that several pages share leads to the oldest of them that is not archived.
BEST_NAMESAKE_LAST = (col(Page.status) != "archived", col(Page.created_at).desc())

PAGES_WITHOUT_CONTENT = select(Page).options(defer(Page.content), defer(Page.written_at))  # type: ignore[arg-type]

# The ids of the `page`, and of all that were merged into it.
_ITSELF = select(Page.id).where(Page.id == bindparam("page")).cte(recursive=True)
WITH_MERGED = select(_ITSELF.union(select(Page.id).where(Page.merged_into == _ITSELF.c.id)).c.id)

BY_NAME = "[["  # the prefix of a link target that is a title's key, not an id

_NOT_UNDONE = (
    select(Properties.page_id, Properties.text)
    .join(Change, (col(Change.wiki_id) == Properties.wiki_id) & (col(Change.number) == Properties.change))
    .where(col(Change.undone_by).is_(None))
    .order_by(col(Properties.change))
)


def target_of(ref: Ref) -> str:
    """A reference in the form that `Link.target` stores."""
    return BY_NAME + ref.target if ref.kind == "Title" else ref.target


def successor(session: Session, page: Page) -> Page:
    """The page itself, or wherever merges have taken it."""
    while page.merged_into:
        page = session.get_one(Page, page.merged_into)
    return page


def pages_by_id(session: Session, wiki_id: str, ids: Iterable[str]) -> dict[str, Page]:
    """Pages without their content. A merged page's id leads to its successor."""
    if not (page_ids := list(ids)):
        return {}
    # Filtered here: given the wiki too, SQLite would walk all of its pages instead of the ids.
    in_wiki = [
        page
        for page in session.exec(PAGES_WITHOUT_CONTENT.where(col(Page.id).in_(page_ids)))
        if page.wiki_id == wiki_id
    ]
    pages = {page.id: successor(session, page) for page in in_wiki}
    return {page_id: page for page_id, page in pages.items() if page.status != "deleted"}


def spell_out(session: Session, wiki_id: str, markdown: str) -> str:
    """Markdown as one line of plain text, with pages' titles in place of their ids."""
    text = plain(markdown)
    linked = pages_by_id(session, wiki_id, (ref.target for ref in refs_in(markdown) if ref.kind == "Page"))
    for page_id, page in linked.items():
        text = text.replace(f"Page:{page_id}", page.title)
    return text


def pages_by_title(session: Session, wiki_id: str, keys: Collection[str]) -> dict[str, Page]:
    """Pages by the key of their present title."""
    if not keys:
        return {}
    titled = PAGES_WITHOUT_CONTENT.where(Page.wiki_id == wiki_id, col(Page.title_key).in_(keys), EXISTS)
    return {page.title_key: page for page in session.exec(titled.order_by(*BEST_NAMESAKE_LAST))}


def pages_by_name(session: Session, wiki_id: str, keys: Collection[str]) -> dict[str, Page]:
    """Pages by the key of a title, or failing that a former title or alias."""
    by_key = pages_by_title(session, wiki_id, keys)
    if missing := set(keys) - by_key.keys():
        named = select(Alias).where(Alias.wiki_id == wiki_id, col(Alias.key).in_(missing))
        aliases = session.exec(named.order_by(col(Alias.id))).all()
        pages = pages_by_id(session, wiki_id, {alias.page_id for alias in aliases if alias.page_id})
        by_key |= {alias.key: pages[alias.page_id] for alias in aliases if alias.page_id and alias.page_id in pages}
    return by_key


def resolve_pages(session: Session, wiki_id: str, refs: Collection[Ref]) -> dict[Ref, Page]:
    by_kind = {
        "Page": pages_by_id(session, wiki_id, {ref.target for ref in refs if ref.kind == "Page"}),
        "Title": pages_by_name(session, wiki_id, {ref.target for ref in refs if ref.kind == "Title"}),
    }
    return {ref: page for ref in refs if (page := by_kind.get(ref.kind, {}).get(ref.target))}


def is_shelf_shared(session: Session, wiki_id: str, shelf: str, *derived_by: ColumnElement[bool] | bool) -> bool:
    """Whether a shelf holds a listed page besides those shelved by the derivations that meet these conditions."""
    shelved = select(Derivation.page_id).where(Derivation.kind == "shelf", *derived_by)
    others = select(Page.id).where(Page.wiki_id == wiki_id, Page.shelf == shelf, LISTED, col(Page.id).not_in(shelved))
    return session.exec(others.limit(1)).first() is not None


def pages_linking_to(session: Session, page: Page, limit: int | None = None) -> list[Page]:
    """The listed pages that link to this one by its id, its title, or any other of its names."""
    names = session.exec(select(Alias.key).where(Alias.page_id == page.id))
    ids = session.exec(WITH_MERGED, params={"page": page.id})
    targets = [*ids, *(BY_NAME + key for key in (page.title_key, *names))]
    linking = select(Link.page_id).where(Link.wiki_id == page.wiki_id, col(Link.target).in_(targets))
    return list(
        session.exec(
            PAGES_WITHOUT_CONTENT.where(col(Page.id).in_(linking), LISTED).order_by(col(Page.title_key)).limit(limit)
        )
    )


# A page's properties: the front matter that it was imported with and that Wikifold has no field for.


def properties_of(session: Session, page_ids: Collection[str], as_of_change: int | None = None) -> dict[str, str]:
    """Each page's properties as YAML, by page id, for the pages that have ever had any."""
    query = _NOT_UNDONE.where(col(Properties.page_id).in_(page_ids))
    return dict(session.exec(query.where(Properties.change <= as_of_change) if as_of_change else query).all())
