"""Writing by hand."""

from collections.abc import Callable
from typing import Literal

from fastapi import Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from wikifold.base.errors import InvalidInputError
from wikifold.base.text import Line, Name, PageText
from wikifold.base.urls import page_path, wiki_path
from wikifold.markdown.compose import escape
from wikifold.operations.page_edits import delete_page, restore_page
from wikifold.operations.rendering import to_html
from wikifold.services.context import RequestContext
from wikifold.web.handling import Form, Reader, checked, new_router, see, view
from wikifold.web.views import drafts
from wikifold.web.views.drafts import EditConflict, EditorView, PageDraft
from wikifold.web.views.frame import read_frame
from wikifold.web.views.shelves import complete_title

router = new_router()

_Subject = Literal["page", "new page", "wiki"]


class _Previewed(BaseModel):
    content: PageText


@router.get("/pages/{page_id}/edit")
def edit_page(ctx: Reader, page_id: Name) -> Response:
    return _editor("page", drafts.edit_page(ctx, page_id))


@router.post("/pages/{page_id}/edit")
def save_page(ctx: Reader, page_id: Name, form: Form) -> Response:
    if rescued := drafts.rescue(ctx, page_id, checked(PageDraft, form)):
        return _editor("new page", rescued[0], 409, draft=rescued[1], was_deleted=True)
    editing = drafts.edit_page(ctx, page_id)
    path = page_path(editing.page_id or page_id)
    return _submit(ctx, "page", editing, form, lambda draft: drafts.save(ctx, editing, draft) or path)


@router.get("/wikis/{wiki}/edit")
def edit_wiki(ctx: Reader, wiki: Name) -> Response:
    return _editor("wiki", drafts.edit_wiki(ctx, wiki))


@router.post("/wikis/{wiki}/edit")
def save_wiki(ctx: Reader, wiki: Name, form: Form) -> Response:
    editing = drafts.edit_wiki(ctx, wiki)
    path = wiki_path(editing.frame.wiki_id)
    return _submit(ctx, "wiki", editing, form, lambda draft: drafts.save(ctx, editing, draft) or path)


@router.get("/wikis/{wiki}/new")
def new_page(ctx: Reader, wiki: Name) -> Response:
    return _editor("new page", EditorView(read_frame(ctx, wiki), None, PageDraft()))


@router.post("/wikis/{wiki}/new")
def save_new_page(ctx: Reader, wiki: Name, form: Form) -> Response:
    editing = EditorView(read_frame(ctx, wiki), None, PageDraft())
    return _submit(ctx, "new page", editing, form, lambda draft: page_path(drafts.save_new_page(ctx, wiki, draft)))


@router.post("/pages/{page_id}/delete")
def delete(ctx: Reader, page_id: Name) -> Response:
    return see(page_path(delete_page(ctx, page_id).page_id))


@router.post("/pages/{page_id}/restore")
def restore(ctx: Reader, page_id: Name) -> Response:
    return see(page_path(restore_page(ctx, page_id).page_id))


@router.post("/wikis/{wiki}/preview")
def preview(ctx: Reader, wiki: Name, form: Form) -> Response:
    return view("preview.html", preview=_preview(ctx, wiki, form))


@router.get("/wikis/{wiki}/titles")
def titles(ctx: Reader, wiki: Name, typed: Line = "") -> Response:
    """Links by id, which unlike `[[Title]]` can't lead to a namesake."""
    pages = complete_title(ctx, wiki, typed)
    found = [{"title": page.title, "link": f"[{escape(page.title)}](Page:{page.id})"} for page in pages]
    return JSONResponse(found, headers={"Cache-Control": "no-store"})


def _submit(
    ctx: RequestContext,
    subject: _Subject,
    editing: EditorView,
    form: dict[str, str],
    save: Callable[[PageDraft], EditConflict | str],
) -> Response:
    """`save` gives the address to go on to, or a conflict."""
    draft = checked(PageDraft, editing.saved.model_dump(exclude={"base_revision"}) | form)
    try:
        if "preview" in form:
            return _editor(subject, editing, draft=draft, preview=_preview(ctx, editing.frame.wiki_id, form))
        outcome = save(draft)
    except InvalidInputError as error:
        return _editor(subject, editing, draft=draft, error=error)
    if isinstance(outcome, EditConflict):
        return _editor(subject, editing, 409, draft=outcome.merged, conflict=outcome)
    return see(outcome)


def _preview(ctx: RequestContext, wiki: str, form: dict[str, str]) -> str:
    return to_html(ctx, wiki, checked(_Previewed, form).content)[0]


def _editor(subject: _Subject, editing: EditorView, status: int | None = None, **shown: object) -> Response:
    context = {"draft": editing.saved, "preview": None, "conflict": None, "was_deleted": False} | shown
    return view("edit.html", status, subject=subject, **vars(editing), **context)
