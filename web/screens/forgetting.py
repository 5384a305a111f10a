"""Forgetting a text. It travels only in the bodies of forms, so that no address or log comes to hold it."""

from fastapi import Response
from pydantic import BaseModel

from wikifold.errors import InvalidInputError
from wikifold.forgetting.text.operations import Phrase, forget_text
from wikifold.reading.conversation import page_titles
from wikifold.reading.frame import read_frame
from wikifold.text import Name
from wikifold.web.handling import Form, Reader, checked, new_router, view

router = new_router()


class _Asked(BaseModel):
    text: Phrase = ""


@router.get("/wikis/{wiki}/forget")
def ask_what_to_forget(call: Reader, wiki: Name) -> Response:
    return view("forget_text.html", frame=read_frame(call, wiki), report=None, text="", error=None)


@router.post("/wikis/{wiki}/forget")
def preview_or_forget_text(call: Reader, wiki: Name, form: Form) -> Response:
    text = form.get("text", "")
    try:
        report = forget_text(call, wiki, checked(_Asked, form).text, preview="confirm" not in form)
    except InvalidInputError as error:
        return view("forget_text.html", frame=read_frame(call, wiki), report=None, text=text, error=error)
    titles = page_titles(call, report.wiki_id, [*report.pages_changed, *report.pages_deleted])
    frame = read_frame(call, report.wiki_id)
    return view("forget_text.html", frame=frame, report=report, titles=titles, text=text, error=None)
