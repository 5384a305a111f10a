"""The editor, for pages and for a wiki's own text."""

from collections.abc import Callable
from typing import Literal

from fastapi import Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from wikifold.base.errors import ConflictError, InvalidInputError
from wikifold.base.text import Line, Name, PageText
from wikifold.base.urls import page_path, wiki_path
from wikifold.base.vocabulary import Progress
from wikifold.markdown.compose import escape
from wikifold.operations.operation import validate
from wikifold.operations.pages import delete_page, restore_page
from wikifold.operations.rendering import to_html
from wikifold.operations.tasks import set_task_state
from wikifold.services.context import RequestContext
from wikifold.web.handling import Caller, Form, new_router, redirect, render_screen, submit
from wikifold.web.views import drafts
from wikifold.web.views.article import ArticleQuery, read_article
from wikifold.web.views.drafts import EditConflict, EditorView, PageDraft
from wikifold.web.views.frame import read_frame
from wikifold.web.views.shelves import complete_title

router = new_router()

_Subject = Literal["page", "new page", "wiki"]


class _PreviewForm(BaseModel):
    content: PageText


@router.get("/pages/{page_id}/edit")
def edit_page(ctx: Caller, page_id: Name) -> Response:
    return _render_editor("page", drafts.edit_page(ctx, page_id))


@router.post("/pages/{page_id}/edit")
def save_page(ctx: Caller, page_id: Name, form: Form) -> Response:
    if rescued := drafts.rescue_deleted_draft(ctx, page_id, validate(PageDraft, form)):
        return _render_editor("new page", rescued[0], 409, draft=rescued[1], was_deleted=True)
    editor = drafts.edit_page(ctx, page_id)
    path = page_path(editor.page_id or page_id)
    return _submit(ctx, "page", editor, form, lambda draft: drafts.save(ctx, editor, draft) or path)


@router.get("/wikis/{wiki}/edit")
def edit_wiki(ctx: Caller, wiki: Name) -> Response:
    return _render_editor("wiki", drafts.edit_wiki(ctx, wiki))


@router.post("/wikis/{wiki}/edit")
def save_wiki(ctx: Caller, wiki: Name, form: Form) -> Response:
    editor = drafts.edit_wiki(ctx, wiki)
    path = wiki_path(editor.frame.wiki_id)
    return _submit(ctx, "wiki", editor, form, lambda draft: drafts.save(ctx, editor, draft) or path)


@router.get("/wikis/{wiki}/new")
def new_page(ctx: Caller, wiki: Name) -> Response:
    return _render_editor("new page", EditorView(read_frame(ctx, wiki), None, PageDraft()))


@router.post("/wikis/{wiki}/new")
def save_new_page(ctx: Caller, wiki: Name, form: Form) -> Response:
    editor = EditorView(read_frame(ctx, wiki), None, PageDraft())
    return _submit(ctx, "new page", editor, form, lambda draft: page_path(drafts.save_new_page(ctx, wiki, draft)))


@router.post("/pages/{page_id}/delete")
def delete(ctx: Caller, page_id: Name) -> Response:
    return redirect(page_path(delete_page(ctx, page_id).page_id))


@router.post("/pages/{page_id}/restore")
def restore(ctx: Caller, page_id: Name) -> Response:
    return redirect(page_path(restore_page(ctx, page_id).page_id))


@router.post("/pages/{page_id}/tasks")
def tick(ctx: Caller, page_id: Name, form: Form, state: Progress = "done") -> Response:
    """Tick a checkbox. If its line has changed, show the page as it now is."""
    try:
        ticked = submit(ctx, set_task_state, form, page_id=page_id, state=state)
    except ConflictError as error:
        article = read_article(ctx, page_id, place := ArticleQuery(), may_tick=True)
        return render_screen("page.html", **vars(article), place=place, error=error)
    return redirect(f"{page_path(ticked.page_id)}#{ticked.url.partition('#')[2]}")


@router.post("/wikis/{wiki}/preview")
def preview(ctx: Caller, wiki: Name, form: Form) -> Response:
    return render_screen("preview.html", preview=_preview(ctx, wiki, form))


@router.get("/wikis/{wiki}/titles")
def titles(ctx: Caller, wiki: Name, typed: Line = "") -> Response:
    """Complete a title. The links are by id, which unlike `[[Title]]` can't lead to a namesake."""
    pages = complete_title(ctx, wiki, typed)
    completions = [{"title": page.title, "link": f"[{escape(page.title)}](Page:{page.id})"} for page in pages]
    return JSONResponse(completions, headers={"Cache-Control": "no-store"})


def _submit(
    ctx: RequestContext,
    subject: _Subject,
    editor: EditorView,
    form: dict[str, str],
    save: Callable[[PageDraft], EditConflict | str],
) -> Response:
    """Preview or save the editor's form. `save` returns the address to go on to, or a conflict."""
    draft = validate(PageDraft, editor.saved.model_dump(exclude={"base_revision"}) | form)
    try:
        if "preview" in form:
            return _render_editor(subject, editor, draft=draft, preview=_preview(ctx, editor.frame.wiki_id, form))
        outcome = save(draft)
    except InvalidInputError as error:
        return _render_editor(subject, editor, draft=draft, error=error)
    if isinstance(outcome, EditConflict):
        return _render_editor(subject, editor, 409, draft=outcome.merged, conflict=outcome)
    return redirect(outcome)


def _preview(ctx: RequestContext, wiki: str, form: dict[str, str]) -> str:
    return to_html(ctx, wiki, validate(_PreviewForm, form).content)[0]


def _render_editor(subject: _Subject, editor: EditorView, status: int | None = None, **overrides: object) -> Response:
    context = {"draft": editor.saved, "preview": None, "conflict": None, "was_deleted": False} | overrides
    return render_screen("edit.html", status, subject=subject, **vars(editor), **context)
