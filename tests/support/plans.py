"""Reading a briefing as a model would get it, and scripted planners for the stand-in."""

import re
import threading
from dataclasses import dataclass


@dataclass
class Briefed:
    messages: dict  # text by label
    pages: dict  # id by title
    statements: dict  # text by handle
    homes: dict  # page id by handle
    tidy: str | None  # the page to tidy, if that is the task

    def handle(self, words):
        return next(handle for handle, text in self.statements.items() if words in text)


def read_briefing(text):
    opened = re.findall(r'<page id="(\w+)" title="(.*?)".*?>\n(.*?)\n</page>', text, re.DOTALL)
    listed = re.findall(r"^(\w{10}) (.*) \(\d+ words\)$", text, re.MULTILINE)
    facts = [
        (page_id, handle, statement)
        for page_id, _, body in opened
        for handle, statement in re.findall(r"^(b\d+) \S+(?: \([^)]+\))?: (.*)$", body, re.MULTILINE)
    ]
    tidy = re.search(r"Tidy the page (\w+)", text.rpartition("<task>")[2])
    return Briefed(
        messages={int(label): said for label, said in re.findall(r'<m n="(\d+)"[^\n]*?">(.*?)</m>', text, re.DOTALL)},
        pages={title: page_id for page_id, title, *_ in (*listed, *opened)},
        statements={handle: statement for _, handle, statement in facts},
        homes={handle: page_id for page_id, handle, _ in facts},
        tidy=tidy and tidy[1],
    )


def source(message, quote):
    return [{"message": message, "quote": quote}]


def add(page, text, message=1, quote=None, heading=""):
    return {"page": page, "heading": heading, "text": text, "sources": source(message, quote or text)}


def supersede(statement, text, message=1, quote=None):
    return {"statement": statement, "text": text, "sources": source(message, quote or text)}


def file_each_sentence(title_for=lambda sentence: "Notes"):
    """A planner that files every sentence as it stands, on the page with the title that `title_for` gives it."""

    def respond(request):
        briefed = read_briefing("\n".join(request.texts))
        pages, adds = dict(briefed.pages), []
        created = []
        for label, said in briefed.messages.items():
            for sentence in re.split(r"(?<=\.)\s+", said.strip()):
                if "⟦" in sentence or len(sentence) < 8:
                    continue
                title = title_for(sentence)
                if title not in pages:
                    pages[title] = f"new{len(created) + 1}"
                    created.append({"page": pages[title], "title": title})
                adds.append(add(pages[title], sentence, label))
        return {"pages": created, "add": adds, "left_out": "" if adds else "Nothing new was said."}

    return respond


class Gate:
    """Keeps the stand-in's answers waiting until it is opened, so that a signal is sure to fall in mid-call."""

    def __init__(self, respond):
        self.open = threading.Event()
        self._respond = respond

    def __call__(self, request):
        self.open.wait(120)
        return self._respond(request)
