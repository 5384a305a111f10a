"""Forgetting a text. It travels only in the bodies of forms, so that no address or log comes to hold it."""

from fastapi import Response

from wikifold.base.errors import InvalidInputError
from wikifold.base.text import Name
from wikifold.operations.forgetting import forget_text
from wikifold.web.handling import Caller, Form, new_router, render_screen, submit
from wikifold.web.views.frame import read_frame
from wikifold.web.views.transcript import page_titles

router = new_router()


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
