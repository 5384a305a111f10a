"""What the settings screens show besides the results of operations."""

from collections import Counter

from wikifold.accounts.access import open_wiki, reachable_wikis, role_in
from wikifold.core import Call
from wikifold.reading.frame import Frame, frame_of


def wiki_names(call: Call) -> dict[str, str]:
    """By id. Wikis that share a name are told apart by it."""
    with call.core.database.reading() as session:
        wikis = reachable_wikis(session, call)
    own = {wiki.id for wiki in wikis if wiki.owner_id == call.user_id}
    keys = Counter(wiki.name_key for wiki in wikis)
    return {one.id: one.name if keys[one.name_key] == 1 or one.id in own else f"{one.name} ({one.id})" for one in wikis}


def read_sharing(call: Call, wiki: str) -> tuple[Frame, bool]:
    """And whether the caller may change it."""
    with call.core.database.reading() as session:
        row = open_wiki(session, call, wiki)
        return frame_of(session, call, row), role_in(session, call, row.id) == "owner" and not call.scope.limited
