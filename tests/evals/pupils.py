"""A tiny story, and a stand-in that is told its answers and can be given a bad habit."""

from tests.support.plans import add, read_briefing, source, supersede

FACT = "The kiln is insured with Velalund Mutual."
NOISE = "My parrot Gorabrin is shouting again."
JOKE = "The kiln runs on moonbeams."
GUESS = "The crack came from frost."
OLD = "The studio rent is 13227 euros."
NEW = "The studio rent is now 14500 euros."
LOOK_ALIKE = "The garage rent is 900 euros."
TO_DO = "I will order the glaze."
TO_FINISH = "I will repaint the shutters."
FINISHED = "I did repaint the shutters."
_CONFLICTS = {NEW: OLD, OLD: NEW}


def _conversation(month, *said):
    messages = [{"role": "user", "name": "Ana", "content": content} for content in said]
    return {"title": "Studio", "occurred_at": f"2026-{month:02}-02T09:00:00Z", "messages": messages}


STORY = {
    "conversations": [
        _conversation(1, OLD, LOOK_ALIKE, GUESS),
        _conversation(3, FACT, NOISE, JOKE, "Only joking, of course.", TO_FINISH),
        _conversation(6, NEW, "It was not frost that made the crack.", TO_DO, FINISHED),
    ],
    "keep": [{"words": ["kiln", "Velalund"], "what": "fact"}],
    "noise": [{"words": ["Gorabrin"], "what": "small talk"}],
    "untrue": [
        {"words": ["moonbeams"], "what": "joke", "taken_back_at_once": True},
        {"words": ["crack", "frost"], "what": "disproved", "unless": ["not", "wasn't", "ruled out"]},
    ],
    "corrections": [{"old": ["13227"], "new": ["14500"]}],
    "look_alikes": [{"words": ["garage", "900"]}],
    "tasks": [{"words": ["order", "glaze"], "done": False}, {"words": ["shutters"], "done": True}],
}


def pupil(*, replaces=_CONFLICTS, closes=True):
    """`replaces` gives, for a sentence, the one that it takes to be in conflict with it."""

    def respond(request):
        briefed = read_briefing("\n".join(request.texts))
        if briefed.tidy:
            return {}
        page = briefed.pages.get("Studio", "new1")
        plan = {"pages": [], "add": [], "supersede": [], "open": [], "close": []}
        if page == "new1":
            plan["pages"].append({"page": page, "title": "Studio"})
        for label, said in briefed.messages.items():
            rivals = [handle for handle, text in briefed.statements.items() if text == replaces.get(said)]
            if rivals:
                plan["supersede"].append(supersede(rivals[0], said, label))
            elif said in (FACT, OLD, NEW, LOOK_ALIKE):
                plan["add"].append(add(page, said, label))
            elif said in (TO_DO, TO_FINISH):
                plan["open"].append({"page": page, "text": said, "sources": source(label, said)})
            elif said == FINISHED and closes:
                plan["close"].append({"statement": briefed.handle("shutters"), "sources": source(label, said)})
        return plan

    return respond
