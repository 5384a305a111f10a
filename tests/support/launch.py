"""Three meetings about a launch, filed with scripted plans: statements of every kind, some since replaced or closed."""

from tests.support.plans import add, read_briefing, source, supersede

HEROKU, RENDER, FLY = (f"We host the shop on {host}." for host in ("Heroku", "Render", "Fly"))
BUDGET, RULE = "The launch budget is 4000 euros.", "Never deploy the shop on Fridays."
CERTIFICATE, BANNER = "Renew the shop certificate.", "Design the launch banner."
QUESTION, PRESS = "Do we need a cookie notice?", "The press release goes out in June."


async def file(desk, model, on, texts, plan, name="Ana"):
    """File one message of these sentences. `plan` is given the briefing, and the id of the page Launch."""

    def respond(request):
        briefed = read_briefing(request.briefing)
        page = briefed.pages.get("Launch", "new1")
        return {"pages": [{"page": page, "title": "Launch"}]} | plan(briefed, page)

    model.script = [respond]
    transcript = await desk.file(" ".join(texts), on=on, name=name)
    assert (transcript.status, transcript.receipt.left_out) == ("ingested", [])
    return transcript.transcript_id


def opened(page, text, said, **details):
    return {"page": page, "text": text, "sources": source(1, said), **details}


async def january(desk, model):
    tom, zoe = "Tom Baker will renew the shop certificate by 9 March 2025.", "Zoë will design the launch banner."

    def plan(_, page):
        return {
            "pages": [{"page": page, "title": "Launch", "summary": HEROKU, "rests_on": ["a1"]}],
            "add": [
                add(page, HEROKU, heading="Hosting") | {"kind": "decision"},
                add(page, RULE, heading="Hosting") | {"kind": "rule"},
                add(page, BUDGET),
            ],
            "open": [
                opened(page, CERTIFICATE, tom, owner="Tom Baker", due="2025-03-09"),
                opened(page, BANNER, zoe, owner="Zoë"),
                opened(page, QUESTION, QUESTION, kind="question"),
            ],
        }

    return await file(desk, model, "2025-01-10T10:00", [HEROKU, RULE, BUDGET, tom, zoe, QUESTION], plan)


async def march(desk, model):
    def plan(briefed, _):
        return {"supersede": [supersede(briefed.handle("We host"), RENDER)]}

    return await file(desk, model, "2025-03-10T10:00", [RENDER], plan)


async def may(desk, model):
    done = "I finished the design of the launch banner."

    def plan(briefed, page):
        return {
            "pages": [{"page": page, "summary": f"{FLY} {PRESS}", "rests_on": ["s1", "a1"]}],
            "add": [add(page, PRESS, heading="Press")],
            "confirm": [{"statement": briefed.handle("budget"), "sources": source(1, BUDGET)}],
            "supersede": [supersede(briefed.handle("We host"), FLY)],
            "close": [{"statement": briefed.handle("banner"), "sources": source(1, done)}],
        }

    return await file(desk, model, "2025-05-10T10:00", [FLY, PRESS, BUDGET, done], plan, name="Zoë")


async def dispute_budget(desk, model):
    """After `january` alone: another figure at the very same time, so that neither is the newer."""
    other = "The launch budget is 5000 euros."

    def plan(briefed, _):
        return {"supersede": [supersede(briefed.handle("budget"), other)]}

    return await file(desk, model, "2025-01-10T10:00", [other], plan, name="Bo")
