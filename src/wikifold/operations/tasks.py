"""The operation that ticks a checkbox on a page."""

from typing import Annotated

from pydantic import BaseModel, Field
from sqlmodel import Session

from wikifold.accounts.access import open_page
from wikifold.base.errors import ConflictError, InvalidInputError
from wikifold.base.text import Description, Name, one_line, shorten
from wikifold.base.vocabulary import Progress
from wikifold.markdown.blocks import Piece, block_of_each_line
from wikifold.markdown.checkboxes import Checkbox, find_checkboxes, with_progress
from wikifold.markdown.links import plain, split_citations
from wikifold.markdown.tasks import without_checkbox
from wikifold.services.context import RequestContext
from wikifold.store.changes import open_change
from wikifold.store.tables import Page, Statement, Wiki
from wikifold.wiki import lifecycle
from wikifold.wiki.pages.editor import PageEditor, latest_version
from wikifold.wiki.pages.hand_edits import replace_content

_VERBS: dict[Progress, str] = {"open": "Reopened", "done": "Ticked", "dropped": "Dropped"}
_CANDIDATES_NAMED = 5


class TaskState(BaseModel):
    page_id: str
    text: str
    state: Progress
    url: str
    change_id: str | None = Field(description="Unset if it was in that state already.")


def set_task_state(
    ctx: RequestContext,
    page_id: Name,
    task: Annotated[Description, Field(description="Words that only this checkbox has, or its statement's id")],
    state: Progress = "done",
) -> TaskState:
    """Tick, drop or reopen a task or question on a page."""
    if not task.strip():
        raise InvalidInputError("task: must not be blank")
    with ctx.services.database.writing() as session:
        page = open_page(session, ctx, page_id, write=True)
        checkbox, change_id = _find(session, page, task.strip(), state), None
        if checkbox.task.progress != state:
            reason = f"{_VERBS[state]} a task on Page:{page.id}"
            change = open_change(session, session.get_one(Wiki, page.wiki_id), ctx.author, reason)
            _tick(PageEditor(session, page, change), checkbox, state)
            change_id = change.id
        url = f"{ctx.services.page_url(page.id)}#{checkbox.anchor}"
        return TaskState(page_id=page.id, text=checkbox.task.words, state=state, url=url, change_id=change_id)


def _tick(editor: PageEditor, checkbox: Checkbox, state: Progress) -> None:
    content = with_progress(editor.page.content, checkbox, state)
    before, after = (block_of_each_line(text)[checkbox.line] for text in (editor.page.content, content))
    # Tied here, since a person's own task has no citation to be found again by.
    if not any(piece.hash == before.hash for piece in block_of_each_line(content)):
        for statement in editor.statements_in(before.hash):
            lifecycle.reword_by_hand(editor, statement, after)
    replace_content(editor, content)
    editor.save()


def _find(session: Session, page: Page, task: str, state: Progress) -> Checkbox:
    checkboxes = find_checkboxes(page.content)
    # The web view sends a key, which holds only for the line as it was shown, or as this request has already left it.
    for checkbox in checkboxes:
        if task == checkbox.key or (task.startswith(checkbox.anchor) and checkbox.task.progress == state):
            return checkbox
    if (statement := session.get(Statement, task)) and statement.wiki_id == page.wiki_id:
        latest, blocks = latest_version(session, statement), block_of_each_line(page.content)
        found = [checkbox for checkbox in checkboxes if _is_block_of(blocks[checkbox.line], latest, page)][:1]
    else:
        found = _with_words(checkboxes, task)
    if not found:
        raise ConflictError("The page has no such checkbox, so nothing was written. Its line may have changed since.")
    if len(found) > 1:
        named = "; ".join(repr(shorten(checkbox.task.words, 60)) for checkbox in found[:_CANDIDATES_NAMED])
        raise InvalidInputError(f"{len(found)} checkboxes have those words: {named}. Give more of the one you mean.")
    return found[0]


def _is_block_of(block: Piece, statement: Statement, page: Page) -> bool:
    return (statement.state, statement.page_id, statement.block_hash) == ("current", page.id, block.hash)


def _with_words(checkboxes: list[Checkbox], task: str) -> list[Checkbox]:
    """The checkboxes that have just these words, or failing that, those that have them among others."""
    wanted = _comparable(split_citations(task)[0].removeprefix("- "))
    worded = [(box, _comparable(box.task.words), _comparable(str(box.task))) for box in checkboxes]
    exact = [box for box, words, whole in worded if wanted in (words, whole)]
    return exact or [box for box, _, whole in worded if wanted and wanted in whole]


def _comparable(text: str) -> str:
    return plain(without_checkbox(one_line(text))).casefold().rstrip(".")
