"""What the stand-in says to Wikifold: the plan of a model that never errs and knows only what it is shown."""

import re
from collections import defaultdict

from benchmarks.filing.corpus import Corpus
from tests.support.anthropic_stand_in import Request, UseTool
from tests.support.plans import add, read_briefing

# Structured output makes a model write every field, and each costs tokens.
_NO_EDITS = {
    kind: [] for kind in ("pages", "add", "confirm", "supersede", "move", "merge", "consolidate", "relate", "name")
}
_QUOTED_WORDS = 10
_PARAGRAPH_STATEMENTS = 6


def planner(corpus: Corpus):
    def respond(request: Request):
        briefed = read_briefing("\n".join(request.texts))
        if briefed.tidy:
            return _NO_EDITS | {"consolidate": _paragraphs(corpus, request.briefing), "left_out": ""}
        facts = [(label, fact) for label, said in briefed.messages.items() for fact in corpus.facts_in(said)]
        pages, created = dict(briefed.pages), []
        for title in dict.fromkeys(fact.subject.title for _, fact in facts):
            if title not in pages and 'listed="some"' in request.briefing and len(request.texts) == 1:
                return UseTool("search", {"query": title})
            if title not in pages:
                pages[title] = f"new{len(created) + 1}"
                about = {
                    "type": "project",
                    "shelf": "Work",
                    "tags": [],
                    "summary": next(fact.text for _, fact in facts if fact.subject.title == title),
                    "rests_on": [],
                }
                created.append({"page": pages[title], "title": title} | about)
        adds = [
            add(pages[fact.subject.title], fact.text, label, " ".join(fact.text.split()[-_QUOTED_WORDS:]), fact.topic)
            for label, fact in facts
        ]
        return _NO_EDITS | {"pages": created, "add": adds, "left_out": "Chatter."}

    return respond


def _paragraphs(corpus: Corpus, briefing: str) -> list[dict]:
    loose = defaultdict(list)
    for handle, text in re.findall(r"^(b\d+) [\d-]+: (.*)$", briefing, re.MULTILINE):
        loose[corpus.facts_in(text)[0].topic].append((handle, text))
    runs = [
        rows[start : start + _PARAGRAPH_STATEMENTS]
        for rows in loose.values()
        for start in range(0, len(rows), _PARAGRAPH_STATEMENTS)
    ]
    return [
        {"statements": [h for h, _ in run], "text": " ".join(text for _, text in run)} for run in runs if len(run) > 2
    ]
