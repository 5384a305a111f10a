"""Relates pages that share a person or a thing, and a meeting to the subjects that it touched."""

from wikifold.base.language.words import WordKind
from wikifold.librarian.planners.local.drafts import DraftPage, Drafts
from wikifold.librarian.planners.local.notes import Note
from wikifold.plans.edits.writes import Relate

_MOST_RELATIONS = 4  # that a page states
_RARE_NAME = 2  # other pages, of those that are open; a name on more is the whole wiki's subject
_TOUCHED = 0.45  # on the scale of `Gist.likeness`


def relate(note: Note, page: DraftPage, drafts: Drafts) -> None:
    """Relate the page that a note went to with one other, if the note gives cause."""
    if len(page.links) >= _MOST_RELATIONS:
        return
    others = [other for other in drafts.pages if other is not page and other.statements]
    names = {word.stem for clause in note.clauses for word in clause.words if word.kind is WordKind.NAME}
    sharing = {name: [other for other in others if _mentions(other, name)] for name in sorted(names)}
    candidates = [other for pages in sharing.values() if len(pages) <= _RARE_NAME for other in pages]
    if page.type == "meeting":
        own = drafts.gist(page.statements, page.language)
        alike = {other: own.likeness(drafts.gist(other.statements, other.language, other.title)) for other in others}
        candidates += sorted((other for other in others if alike[other] >= _TOUCHED), key=lambda other: -alike[other])
    unlinked = (other for other in candidates if other.id not in page.links and page.id not in other.links)
    if target := next(unlinked, None):
        page.links.add(target.id)
        drafts.plan.relate.append(Relate(page=page.id, relation="related", target=target.id, sources=note.sources[:1]))


def _mentions(page: DraftPage, name: str) -> bool:
    is_title = page.type == "person" and page.title.lower().startswith(name)
    return is_title or any(name in statement.claim.names for statement in page.statements)
