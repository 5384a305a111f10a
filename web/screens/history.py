"""Logs, differences, undo, and forgetting a text."""

from typing import Annotated

from fastapi import Query, Response

from wikifold.base.errors import ConflictError, InvalidInputError
from wikifold.base.text import Name
from wikifold.base.urls import change_path
from wikifold.operations.forgetting import forget_text, forget_undone
from wikifold.operations.history import undo
from wikifold.services.context import RequestContext
from wikifold.web.handling import Caller, Form, new_router, redirect, render_screen, submit
from wikifold.web.views.article import page_titles
from wikifold.web.views.changes import changes_named_in_error, compare_revisions, read_change, read_log, read_page_log
from wikifold.web.views.frame import read_frame

router = new_router()

_Number = Annotated[int, Query(ge=1, lt=2**31)]
_OptionalNumber = Annotated[int | None, Query(ge=1, lt=2**31)]


@router.get("/wikis/{wiki}/history")
def wiki_history(ctx: Caller, wiki: Name, cursor: str | None = None) -> Response:
    return render_screen("history.html", **vars(read_log(ctx, wiki, cursor)), cursor=cursor)


@router.get("/pages/{page_id}/history")
def page_history(ctx: Caller, page_id: Name, cursor: str | None = None) -> Response:
    return render_screen("history.html", **vars(read_page_log(ctx, page_id, cursor)), cursor=cursor)


@router.get("/pages/{page_id}/compare")
def compare(ctx: Caller, page_id: Name, old: _Number, new: _OptionalNumber = None, part: _Number = 1) -> Response:
    comparison = compare_revisions(ctx, page_id, old, new, part)
    return render_screen("change.html", **vars(comparison), part=part, compared={"old": old, "new": new})


@router.get("/changes/{change_id}")
def change(ctx: Caller, change_id: Name, part: _Number = 1) -> Response:
    return render_screen("change.html", **vars(read_change(ctx, change_id, part)), part=part, compared={})


@router.post("/changes/{change_id}/undo")
def undo_change(ctx: Caller, change_id: Name) -> Response:
    return _undo(ctx, change_id, whole_import=False)


@router.post("/changes/{change_id}/undo-import")
def undo_whole_import(ctx: Caller, change_id: Name) -> Response:
    return _undo(ctx, change_id, whole_import=True)


@router.get("/changes/{change_id}/forget")
def preview_forgetting_undone(ctx: Caller, change_id: Name) -> Response:
    return _forget_undone(ctx, change_id, preview=True)


@router.post("/changes/{change_id}/forget")
def forget_all_undone(ctx: Caller, change_id: Name) -> Response:
    return _forget_undone(ctx, change_id, preview=False)


def _forget_undone(ctx: RequestContext, change_id: str, *, preview: bool) -> Response:
    report = forget_undone(ctx, change_id, preview)
    return render_screen("forget_undone.html", frame=read_frame(ctx, report.wiki_id), report=report)


def _undo(ctx: RequestContext, change_id: str, *, whole_import: bool) -> Response:
    try:
        return redirect(change_path(undo(ctx, change_id, whole_import).change_id))
    except (ConflictError, InvalidInputError) as error:
        comparison = read_change(ctx, change_id)
        blocking_changes = changes_named_in_error(ctx, comparison.frame.wiki_id, str(error))
        return render_screen(
            "change.html", **vars(comparison), part=1, compared={}, error=error, blocking_changes=blocking_changes
        )


# Forgetting a text. It travels only in the bodies of forms, so that no address or log comes to hold it.


@router.get("/wikis/{wiki}/forget")
def ask_what_to_forget(ctx: Caller, wiki: Name) -> Response:
    return render_screen("forget_text.html", frame=read_frame(ctx, wiki), report=None, text="")


@router.post("/wikis/{wiki}/forget")
def preview_or_forget_text(ctx: Caller, wiki: Name, form: Form) -> Response:
    text = form.get("text", "")
    try:
        report = submit(ctx, forget_text, form, wiki=wiki, preview="confirm" not in form)
    except InvalidInputError as error:
        return render_screen("forget_text.html", frame=read_frame(ctx, wiki), report=None, text=text, error=error)
    titles = page_titles(ctx, report.wiki_id, [*report.pages_changed, *report.pages_deleted])
    frame = read_frame(ctx, report.wiki_id)
    return render_screen("forget_text.html", frame=frame, report=report, titles=titles, text=text)
