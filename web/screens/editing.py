"""Writing by hand."""

from collections.abc import Callable
from typing import Literal

from fastapi import Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from wikifold.addresses import page_path, wiki_path
from wikifold.core import Call
from wikifold.errors import InvalidInputError
from wikifold.markdown.compose import escape
from wikifold.pages.revising import delete_page, restore_page
from wikifold.reading import drafts
from wikifold.reading.drafts import Conflict, Draft, Editing
from wikifold.reading.frame import read_frame
from wikifold.reading.shelves import complete_title
from wikifold.text import Line, Name, PageText
from wikifold.web.handling import Form, Reader, checked, new_router, see, view
from wikifold.wikis.reading import to_html

router = new_router()

_Subject = Literal["page", "new page", "wiki"]


class _Previewed(BaseModel):
    content: PageText


@router.get("/pages/{page_id}/edit")
def edit_page(call: Reader, page_id: Name) -> Response:
    return _editor("page", drafts.edit_page(call, page_id))


@router.post("/pages/{page_id}/edit")
def save_page(call: Reader, page_id: Name, form: Form) -> Response:
    if rescued := drafts.rescue(call, page_id, checked(Draft, form)):
        return _editor("new page", rescued[0], 409, draft=rescued[1], was_deleted=True)
    editing = drafts.edit_page(call, page_id)
    path = page_path(editing.page_id or page_id)
    return _submit(call, "page", editing, form, lambda draft: drafts.save(call, editing, draft) or path)


@router.get("/wikis/{wiki}/edit")
def edit_wiki(call: Reader, wiki: Name) -> Response:
    return _editor("wiki", drafts.edit_wiki(call, wiki))


@router.post("/wikis/{wiki}/edit")
def save_wiki(call: Reader, wiki: Name, form: Form) -> Response:
    editing = drafts.edit_wiki(call, wiki)
    path = wiki_path(editing.frame.wiki_id)
    return _submit(call, "wiki", editing, form, lambda draft: drafts.save(call, editing, draft) or path)


@router.get("/wikis/{wiki}/new")
def new_page(call: Reader, wiki: Name) -> Response:
    return _editor("new page", Editing(read_frame(call, wiki), None, Draft()))


@router.post("/wikis/{wiki}/new")
def save_new_page(call: Reader, wiki: Name, form: Form) -> Response:
    editing = Editing(read_frame(call, wiki), None, Draft())
    return _submit(call, "new page", editing, form, lambda draft: page_path(drafts.save_new_page(call, wiki, draft)))


@router.post("/pages/{page_id}/delete")
def delete(call: Reader, page_id: Name) -> Response:
    return see(page_path(delete_page(call, page_id).page_id))


@router.post("/pages/{page_id}/restore")
def restore(call: Reader, page_id: Name) -> Response:
    return see(page_path(restore_page(call, page_id).page_id))


@router.post("/wikis/{wiki}/preview")
def preview(call: Reader, wiki: Name, form: Form) -> Response:
    return view("preview.html", preview=_preview(call, wiki, form))


@router.get("/wikis/{wiki}/titles")
def titles(call: Reader, wiki: Name, typed: Line = "") -> Response:
    """Links by id, which unlike `[[Title]]` can't lead to a namesake."""
    pages = complete_title(call, wiki, typed)
    found = [{"title": page.title, "link": f"[{escape(page.title)}](Page:{page.id})"} for page in pages]
    return JSONResponse(found, headers={"Cache-Control": "no-store"})


def _submit(
    call: Call, subject: _Subject, editing: Editing, form: dict[str, str], save: Callable[[Draft], Conflict | str]
) -> Response:
    """`save` gives the address to go on to, or a conflict."""
    draft = checked(Draft, editing.saved.model_dump(exclude={"base_revision"}) | form)
    try:
        if "preview" in form:
            return _editor(subject, editing, draft=draft, preview=_preview(call, editing.frame.wiki_id, form))
        outcome = save(draft)
    except InvalidInputError as error:
        return _editor(subject, editing, draft=draft, error=error)
    if isinstance(outcome, Conflict):
        return _editor(subject, editing, 409, draft=outcome.merged, conflict=outcome)
    return see(outcome)


def _preview(call: Call, wiki: str, form: dict[str, str]) -> str:
    return to_html(call, wiki, checked(_Previewed, form).content)[0]


def _editor(subject: _Subject, editing: Editing, status: int | None = None, **shown: object) -> Response:
    context = {"draft": editing.saved, "preview": None, "conflict": None, "was_deleted": False} | shown
    return view("edit.html", status, subject=subject, **vars(editing), **context)
