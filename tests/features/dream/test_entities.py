"""The registry: one thing has one name, and likeness alone merges nothing."""

import pytest

from tests.support.planting import plant
from tests.support.traces import rows_with
from wikifold.base.errors import ConflictError, NotFoundError
from wikifold.wiki.entities.registry import likely_pairs

pytestmark = pytest.mark.both_databases


async def names(desk, **options):
    return [one.names for one in (await desk.list_entities(wiki=desk.wiki, **options)).entities]


async def test_names_resolve_exactly_and_likeness_only_suggests(local_desk):
    desk, wiki = local_desk, local_desk.wiki
    await desk.register_entity(wiki=wiki, name="PostgreSQL", type="tool", aliases=["Postgres", "PG"])
    for name in ("Gate 14", "Gate 15"):
        await desk.register_entity(wiki=wiki, name=name)
    for name in ("Samuel Ortiz", "Samantha Lee"):
        await desk.register_entity(wiki=wiki, name=name, type="person", aliases=["Sam"])

    async def resolve(name):
        found = await desk.resolve_entity(wiki=wiki, name=name)
        return found.match, found.entity and found.entity.name, [one.name for one in found.candidates]

    assert await resolve("postgresql") == ("name", "PostgreSQL", [])
    assert await resolve("ＰＧ") == ("alias", "PostgreSQL", [])
    assert await resolve("Postgre SQL") == ("fuzzy", None, ["PostgreSQL"])
    assert await resolve("Ortiz") == ("fuzzy", None, ["Samuel Ortiz"])
    assert await resolve("gate-14") == ("fuzzy", None, ["Gate 14"])
    assert await resolve("Gate 16") == ("none", None, [])
    assert await resolve("Sam") == ("ambiguous", None, ["Samantha Lee", "Samuel Ortiz"])
    assert await names(desk, query="gate") == [["Gate 14"], ["Gate 15"]]
    assert await names(desk, type="tool") == [["PostgreSQL", "Postgres", "PG"]]
    assert (await desk.find_duplicate_entities(wiki=wiki)).pairs == []
    assert (await desk.register_entity(wiki=wiki, name="postgres", aliases=["pg"])).change_id is None
    with pytest.raises(ConflictError, match="merge them"):
        await desk.register_entity(wiki=wiki, name="Gate 14", aliases=["Gate 15"])
    with pytest.raises(ConflictError, match="Say which"):
        await desk.merge_entities(wiki=wiki, entity="Sam", into="PG")


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("Open Viking", "OpenViking", True),
        ("Ortiz, Samuel", "Dr. Samuel Ortiz", True),
        ("Kubernetes", "Kuberentes", True),
        ("José Núñez", "Jose Nunez", True),
        ("Acme Ltd", "ACME", True),
        ("Gate 14", "Gate 15", False),
        ("Gate 14", "Gate 41", False),
        ("Terminal A", "Terminal B", False),
        ("Henry VII", "Henry VIII", False),
        ("Python 3.1", "Python 31", False),
        ("Anna", "Anne", False),
        ("Visual C++", "Visual C#", False),
        ("🙂", "🙃", False),
    ],
)
def test_which_names_are_alike(one, other, alike):
    assert bool(list(likely_pairs([("a", one), ("b", other)]))) == alike


async def test_duplicates_wait_for_a_person_and_a_merge_can_be_undone(local_desk):
    desk, wiki = local_desk, local_desk.wiki
    page = await desk.create_page(wiki=wiki, title="Search", content="How we search.")
    await desk.register_entity(wiki=wiki, name="OpenViking")
    await desk.register_entity(wiki=wiki, name="Open Viking", aliases=["OV"], page_id=page.page_id)
    before = await desk.list_entities(wiki=wiki)
    assert (await desk.dream_now()).counts == {"review": {"duplicate_entities": 1}}
    assert await desk.list_entities(wiki=wiki) == before

    (finding,) = (await desk.list_findings(wiki=wiki)).findings
    choice = 1 + finding.repairs.index("Merge them as “OpenViking”")
    merged = await desk.review_finding(wiki=wiki, finding_id=finding.finding_id, decision="accept", choice=choice)
    (entity,) = (await desk.list_entities(wiki=wiki)).entities
    assert (entity.names, entity.page_id) == (["OpenViking", "Open Viking", "OV"], page.page_id)
    undoing = await desk.undo(change_id=merged.change_id)
    assert await desk.list_entities(wiki=wiki) == before
    await desk.undo(change_id=undoing.change_id)
    assert await names(desk) == [entity.names]


async def test_names_lead_to_their_page_and_follow_it(local_desk):
    desk, wiki = local_desk, local_desk.wiki
    first, second = [await desk.create_page(wiki=wiki, title=title, content="Words.") for title in ("One", "Two")]

    async def found():
        results = (await desk.search(wiki=wiki, query="Quillfeather", mode="keyword")).results
        return [result.title for result in results]

    made = await desk.register_entity(wiki=wiki, name="Project Q", aliases=["Quillfeather"])
    assert await found() == []
    await desk.register_entity(wiki=wiki, name="Project Q", page_id=first.page_id)
    assert await found() == ["One"]
    await desk.register_entity(wiki=wiki, name="Quillfeather", page_id=second.page_id)
    assert await found() == ["Two"]
    removed = await desk.remove_entity(wiki=wiki, entity="Project Q", alias="quillfeather")
    assert (await found(), await names(desk)) == ([], [["Project Q"]])
    await desk.undo(change_id=removed.change_id)
    assert await found() == ["Two"]
    await desk.undo(change_id=made.change_id)
    assert (await found(), await names(desk)) == ([], [])
    with pytest.raises(NotFoundError):
        await desk.remove_entity(wiki=wiki, entity="Project Q")


async def test_the_librarian_is_told_the_one_name_and_adds_to_it(desk, model):
    await desk.register_entity(wiki=desk.wiki, name="PostgreSQL", type="tool", aliases=["PG"])
    await desk.file("We moved billing to pg last night.")
    assert "<entities>\nPostgreSQL = PG\n</entities>" in model.requests[0].briefing
    naming = {"name": "PG", "aliases": ["Postgres"]}
    planted = await plant(
        desk, "Databases", "PG is what we call Postgres.", edits=lambda page: {"name": [naming | {"page": page}]}
    )
    (entity,) = (await desk.list_entities(wiki=desk.wiki)).entities
    assert (entity.names, entity.type, entity.page_id) == (["PostgreSQL", "PG", "Postgres"], "tool", planted.page_id)


async def test_a_scan_finds_what_recurs_and_what_it_registers_can_be_forgotten(local_desk):
    desk, wiki = local_desk, local_desk.wiki
    tool = await desk.create_page(wiki=wiki, title="Ferrous", content="Our build tool. On Monday I ran `Make`.")
    await desk.update_page(page_id=tool.page_id, base_revision=1, type="tool")  # made as one, it would be registered
    await plant(desk, "Office", "The office has a garden.")
    said = ("Zofia Brandt keeps the keys of Gate 14.", "Ask Zofia Brandt on Monday about Gate 14.")
    talk = await plant(desk, "Office", *said, "The badge for Gate 14 comes from Zofia Brandt on Monday, not Gate 15.")
    scan = await desk.scan_entities(wiki=wiki)
    assert [(one.name, one.type, one.page_title) for one in scan.names] == [
        ("Ferrous", "tool", "Ferrous"),
        ("Gate 14", "entity", "Office"),
        ("Zofia Brandt", "entity", "Office"),
    ]
    await desk.register_scanned_entities(wiki=wiki)
    assert (await desk.scan_entities(wiki=wiki)).names == []
    await desk.register_entity(wiki=wiki, name="Zofia Brandt", page_id=scan.names[0].page_id)
    await desk.merge_entities(wiki=wiki, entity="Zofia Brandt", into="Ferrous")
    await desk.remove_entity(wiki=wiki, entity="Gate 14")
    await desk.forget_transcript(transcript_id=talk.transcript_id)
    assert rows_with(desk.services, "zofia") == rows_with(desk.services, "gate 14") == []
    assert await names(desk) == [["Ferrous"]]
