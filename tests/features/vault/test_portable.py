from dataclasses import replace

from tests.support.desk import Desk
from wikifold.base.settings import DEFAULT_CLAUDE
from wikifold.features.mirrors.runner import portable_markdown
from wikifold.store.tables import Page


async def test_a_portable_page_links_to_the_web_view_and_shows_its_timeline(open_services, model):
    desk = await Desk(replace(open_services(model=DEFAULT_CLAUDE), url="https://wiki.example")).open()
    said = await desk.file("We deploy on Tuesdays.", on="2026-03-02")
    other = await desk.create_page(wiki=desk.wiki, title="C#", content="A language.")
    notes = await desk.page()
    await desk.edit(notes, "## Key Facts", f"See Page:{other.page_id}, [[c#|it]] and `[[C#]]`.\n\n## Key Facts")

    with desk.services.database.reading() as session:
        text = portable_markdown(desk.services, session, session.get(Page, notes.page_id))

    assert f"See [C#]({other.url}), [it]({other.url}) and `[[C#]]`." in text
    assert f"[Ana, 2026-03-02](https://wiki.example/transcripts/{said.transcript_id}?at=1#m1)" in text
    assert "\n---\n\n## Timeline\n\n- **2026-03-02** | Learned: We deploy on Tuesdays.\n  [Source: [We deploy" in text
