"""Logs, differences and undo."""

from typing import Annotated

from fastapi import Query, Response

from wikifold.addresses import change_path
from wikifold.core import Call
from wikifold.errors import ConflictError, InvalidInputError
from wikifold.forgetting.undone import forget_undone
from wikifold.history.operations import undo
from wikifold.reading.changes import changes_named, compare_revisions, read_change, read_log, read_page_log
from wikifold.reading.frame import read_frame
from wikifold.text import Name
from wikifold.web.handling import Reader, new_router, see, view

router = new_router()

_Number = Annotated[int, Query(ge=1, lt=2**31)]
_MaybeNumber = Annotated[int | None, Query(ge=1, lt=2**31)]


@router.get("/wikis/{wiki}/history")
def wiki_history(call: Reader, wiki: Name, cursor: str | None = None) -> Response:
    return view("history.html", **vars(read_log(call, wiki, cursor)), cursor=cursor)


@router.get("/pages/{page_id}/history")
def page_history(call: Reader, page_id: Name, cursor: str | None = None) -> Response:
    return view("history.html", **vars(read_page_log(call, page_id, cursor)), cursor=cursor)


@router.get("/pages/{page_id}/compare")
def compare(call: Reader, page_id: Name, old: _Number, new: _MaybeNumber = None, part: _Number = 1) -> Response:
    comparison = compare_revisions(call, page_id, old, new, part)
    return view("change.html", **vars(comparison), part=part, compared={"old": old, "new": new})


@router.get("/changes/{change_id}")
def change(call: Reader, change_id: Name, part: _Number = 1) -> Response:
    return view("change.html", **vars(read_change(call, change_id, part)), part=part, compared={})


@router.post("/changes/{change_id}/undo")
def undo_change(call: Reader, change_id: Name) -> Response:
    return _undo(call, change_id, whole_import=False)


@router.post("/changes/{change_id}/undo-import")
def undo_whole_import(call: Reader, change_id: Name) -> Response:
    return _undo(call, change_id, whole_import=True)


@router.get("/changes/{change_id}/forget")
def preview_forgetting_undone(call: Reader, change_id: Name) -> Response:
    return _forget_undone(call, change_id, preview=True)


@router.post("/changes/{change_id}/forget")
def forget_all_undone(call: Reader, change_id: Name) -> Response:
    return _forget_undone(call, change_id, preview=False)


def _forget_undone(call: Call, change_id: str, *, preview: bool) -> Response:
    report = forget_undone(call, change_id, preview)
    return view("forget_undone.html", frame=read_frame(call, report.wiki_id), report=report)


def _undo(call: Call, change_id: str, *, whole_import: bool) -> Response:
    try:
        return see(change_path(undo(call, change_id, whole_import).change_id))
    except (ConflictError, InvalidInputError) as error:
        shown = read_change(call, change_id)
        in_the_way = changes_named(call, shown.frame.wiki_id, str(error))
        return view("change.html", **vars(shown), part=1, compared={}, error=error, in_the_way=in_the_way)
