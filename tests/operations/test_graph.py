import json
import random

import pytest
from sqlalchemy import event

from wikifold.base.errors import InvalidInputError, NotFoundError
from wikifold.markdown.links import refs_in
from wikifold.store.changes import lock_wiki, open_change
from wikifold.store.tables import Page
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.pages.lookup import resolve_pages

pytestmark = pytest.mark.both_databases


async def write(desk, title, content=""):
    return (await desk.create_page(wiki=desk.wiki, title=title, content=content)).page_id


async def change(desk, page_id, **fields):
    page = await desk.get_page(page_id=page_id)
    await desk.update_page(page_id=page_id, base_revision=page.revision, **fields)


def merge(desk, source, target):
    with desk.services.database.writing() as session:
        bench = ChangeSet(session, open_change(session, lock_wiki(session, desk.wiki), desk.ctx.author, "Merged"))
        editors = bench.editor(source), bench.editor(target)
        bench.merge(*editors)
        for editor in editors:
            editor.save()


async def edges(desk):
    graph = await desk.get_graph(wiki=desk.wiki)
    titles = {node.id: node.title for node in graph.nodes}
    return {(titles[edge.source], edge.relation, titles[edge.target]) for edge in graph.edges}


async def all_neighbours(desk, page_id, **options):
    found, cursor = [], None
    while True:
        part = await desk.get_neighbours(page_id=page_id, cursor=cursor, **options)
        found += part.neighbours
        if not (cursor := part.next_cursor):
            return found


async def test_the_graph_follows_every_change_at_once(local_desk):
    desk = local_desk
    app = await write(desk, "App", "See [[Plans]] and `[[Queue]]`.\n\n## Relations\n\n- uses: [[database]]\n")
    graph = await desk.get_graph(wiki=desk.wiki)
    assert [(edge.target, edge.relation) for edge in graph.broken] == [("[[database", "uses"), ("[[plans", "link")]

    database, plans = await write(desk, "Database"), await write(desk, "Plans", f"Page:{app}, [[App]] and [[Plans]].")
    await write(desk, "Queue")
    assert await edges(desk) == {("App", "uses", "Database"), ("App", "link", "Plans"), ("Plans", "link", "App")}

    await change(desk, database, title="Storage")
    await desk.delete_page(page_id=plans)
    assert await edges(desk) == {("App", "uses", "Storage")}

    await desk.undo(change_id=(await desk.get_history(wiki=desk.wiki)).changes[0].change_id)
    merge(desk, database, plans)
    assert await edges(desk) == {("App", "uses", "Plans"), ("App", "link", "Plans"), ("Plans", "link", "App")}


async def test_no_link_leads_into_another_wiki(local_desk):
    desk, stranger = local_desk, local_desk.stranger()
    await stranger.create_wiki(name="Theirs")
    mine = await write(desk, "Mine")
    theirs = (await stranger.create_page(wiki="Theirs", title="Secret", content=f"Page:{mine} [[Mine]]")).page_id
    await change(desk, mine, content=f"Page:{theirs} [[Secret]] Page:2222222222")

    graph = await desk.get_graph(wiki=desk.wiki)
    assert ([node.id for node in graph.nodes], graph.edges) == ([mine], [])
    assert {edge.target for edge in graph.broken} == {theirs, "[[secret", "2222222222"}
    assert await all_neighbours(desk, mine, depth=3) == []
    for refused in (desk.get_neighbours(page_id=theirs), stranger.get_graph(wiki=desk.wiki)):
        with pytest.raises(NotFoundError):
            await refused


async def test_neighbours_say_how_they_are_related(local_desk):
    desk = local_desk
    app = await write(desk, "App", "See [[About]].\n\n## Relations\n\n- uses: [[Database]]\n")
    database = await write(
        desk, "Database", "Holds bookings.\n\n## Relations\n\n- part-of: [[App]]\n- uses: [[Disk]]\n"
    )
    await write(desk, "About")
    await write(desk, "Disk")
    await write(desk, "Blog", "[[App]]")

    async def around(**options):
        found = await all_neighbours(desk, app, **options)
        return [(one.title, one.distance, one.via, one.outgoing, one.incoming) for one in found]

    assert await around(depth=2) == [
        ("Database", 1, app, ["uses"], ["part-of"]),
        ("About", 1, app, ["link"], []),
        ("Blog", 1, app, [], ["link"]),
        ("Disk", 2, database, ["uses"], []),
    ]
    assert [title for title, *_ in await around(depth=3, relation="uses")] == ["Database", "Disk"]
    assert [title for title, *_ in await around(direction="in")] == ["Database", "Blog"]
    with pytest.raises(InvalidInputError, match="cursor"):
        await desk.get_neighbours(page_id=app, cursor="nonsense")


async def test_a_hubs_neighbours_come_in_parts(local_desk):
    hub = await write(local_desk, "Hub")
    spokes = [await write(local_desk, f"Spoke {number:02}", "[[Hub]]") for number in range(53)]
    assert len((await local_desk.get_neighbours(page_id=hub)).neighbours) == 50
    assert [one.page_id for one in await all_neighbours(local_desk, hub)] == spokes


@pytest.mark.parametrize("seed", range(4))
async def test_edges_lead_where_a_readers_click_does_and_neighbours_agree(local_desk, seed):
    desk, chance = local_desk, random.Random(seed)
    names, made, live = [f"Name {number}" for number in range(14)], [], []

    def content():
        links = [f"[[{name.upper()}]]" for name in names] + [f"Page:{page_id}" for page_id in made]
        return f"See {chance.choice(links)}.\n\n## Relations\n\n- uses: {chance.choice(links)}\n"

    for step in range(45):
        action = chance.choice(["write", "write", "rename", "edit", "merge", "delete", "archive"])
        if action == "write" or len(live) < 4:
            made.append(await write(desk, f"Draft {step}", content()))
            live.append(made[-1])
            with desk.services.database.writing() as session:  # as an import can, which allows namesakes
                page = session.get(Page, made[-1])
                page.title = chance.choice(names)
                page.title_key = page.title.lower()
        elif action == "merge":
            merge(desk, live.pop(chance.randrange(len(live))), chance.choice(live))
        elif action == "delete":
            await desk.delete_page(page_id=live.pop(chance.randrange(len(live))))
        else:
            edits = {"rename": {"title": f"New {step}"}, "edit": {"content": content()}}
            await change(desk, chance.choice(live), **edits.get(action, {"status": "archived"}))

    with desk.services.database.reading() as session:
        clicks = {
            (page_id, page.id)
            for page_id in live
            for page in resolve_pages(session, desk.wiki, refs_in(session.get(Page, page_id).content)).values()
            if page.id != page_id
        }
    graph = await desk.get_graph(wiki=desk.wiki)
    assert {node.id for node in graph.nodes} == set(live)
    assert {(edge.source, edge.target) for edge in graph.edges} == clicks != set()
    for page_id in live:
        distances = {page_id: 0}
        for distance in (1, 2, 3):
            steps = [pair for a, b in clicks for pair in ((a, b), (b, a))]
            distances = {b: distance for a, b in steps if a in distances} | distances
        found = await all_neighbours(desk, page_id, depth=3)
        assert {one.page_id: one.distance for one in found} | {page_id: 0} == distances


async def test_no_content_is_read_and_neighbours_scan_no_wiki(local_desk):
    desk, engine = local_desk, local_desk.services.database.engine
    first = await write(desk, "First", "[[Second]] [[Old]] [[Nowhere]]")
    await change(desk, await write(desk, "Old", f"Page:{first}"), title="Second")
    queries = []

    @event.listens_for(engine, "before_cursor_execute")
    def note(_connection, _cursor, statement, parameters, *_):
        queries.append((statement, parameters))

    await desk.get_graph(wiki=desk.wiki)
    assert queries
    assert not [statement for statement, _ in queries if "page.content" in statement]

    queries.clear()
    await desk.get_neighbours(page_id=first, depth=3)
    event.remove(engine, "before_cursor_execute", note)
    if engine.dialect.name == "sqlite":
        with engine.connect() as connection:
            plans = [
                row[-1]
                for sql, values in queries
                for row in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values)
            ]
        assert not [plan for plan in plans if plan.startswith("SCAN") or plan.endswith("(wiki_id=?)")]


@pytest.mark.sqlite_only
async def test_over_mcp_rest_and_the_command_line(service, tmp_path):
    async with service.mcp("/mcp?tools=all") as tools:
        wiki = (await tools.create_wiki(name="Graph / ünïcode"))["wiki_id"]
        app = await tools.create_page(wiki=wiki, title="App", content="## Relations\n\n- uses: [[Données]]\n")
        data = await tools.create_page(wiki=wiki, title="Données", content="[[Missing]]")
        (found,) = (await tools.get_neighbours(page_id=f"Page:{app['page_id']}"))["neighbours"]
    assert (found["title"], found["outgoing"]) == ("Données", ["uses"])

    with service.http() as http:
        graph = http.get(f"/api/v1/wikis/{wiki}/graph.json").json()
        assert http.get(f"/api/v1/pages/{app['page_id']}/neighbours?depth=4").status_code == 422
    assert graph["edges"] == [{"source": app["page_id"], "target": data["page_id"], "relation": "uses"}]

    written = service.cli("graph", "--wiki", "Graph / ünïcode", "-o", tmp_path / "graph.json")
    assert "Links: 1, typed: 1. Broken: 1." in written.stdout
    assert json.loads((tmp_path / "graph.json").read_text(encoding="utf-8")) == graph
    assert f"<- uses: App (Page:{app['page_id']})" in service.cli("neighbours", data["page_id"]).stdout
