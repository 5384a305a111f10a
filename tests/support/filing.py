"""Filing with a plan that a test writes, as an agent that is its own librarian would."""

from tests.support.plans import add, read_briefing, source, supersede


async def file_plan(caller, wiki, said, plan_for, on="2026-03-02", name="Ana"):
    """File one message by `plan_for(briefed)`, with a desk or an MCP client. Returns the transcript's id."""
    messages = [{"role": "user", "name": name, "content": said}]
    assignment = dict(await caller.extract_session(wiki=wiki, messages=messages, occurred_at=on))
    plan = plan_for(read_briefing(assignment["briefing"]))
    await caller.apply_plan(transcript_id=assignment["transcript_id"], plan=plan)
    return assignment["transcript_id"]


def new_page(title, *facts, **edits):
    return lambda _: {
        "pages": [{"page": "new1", "title": title}],
        "add": [add("new1", fact) for fact in facts],
        **edits,
    }


def superseding(old, new):
    return lambda briefed: {"supersede": [supersede(briefed.handle(old), new)]}


def opening(text, **fields):
    return {"page": "new1", "text": text, "sources": source(1, text), **fields}
