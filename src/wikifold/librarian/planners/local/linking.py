"""Relates pages that share a person or a thing, and a meeting to the subjects that it touched."""

from wikifold.base.language.words import WordKind
from wikifold.librarian.planners.local.drafts import DraftPage, Drafts
from wikifold.librarian.planners.local.notes import Note
from wikifold.plans.edits.writes import Relate

_MOST_RELATIONS = 3  # that a page states for the sake of names
_RARE_NAME = 2  # other pages, of those that are open; a name on more is the whole wiki's subject


def relate(page: DraftPage, target: DraftPage, note: Note, drafts: Drafts) -> bool:
    """Relate two pages on the strength of a note, unless they are already. The relation shows on both."""
    if page is target or target.id in page.links or page.id in target.links:
        return False
    page.links.add(target.id)
    drafts.plan.relate.append(Relate(page=page.id, relation="related", target=target.id, sources=note.sources[:1]))
    return True


def relate_by_names(note: Note, page: DraftPage, drafts: Drafts) -> None:
    """Relate the page that a note went to with one other that speaks of somebody or something that it names."""
    others = [other for other in drafts.pages if other is not page and len(page.links) < _MOST_RELATIONS]
    for name in dict.fromkeys(
        word.stem for clause in note.clauses for word in clause.words if word.kind is WordKind.NAME
    ):
        sharing = [other for other in others if _mentions(other, name)]
        if len(sharing) <= _RARE_NAME and any(relate(page, other, note, drafts) for other in sharing):
            return


def _mentions(page: DraftPage, name: str) -> bool:
    is_title = page.type == "person" and bool(page.statements) and page.title.lower().startswith(name)
    return is_title or any(name in statement.claim.names for statement in page.statements)
