"""People and organisations: their names, their pages, and relations as each side reads them."""

from typing import get_args

import pytest

from tests.support.plans import add, read_briefing, source
from tests.support.traces import rows_with
from wikifold.base.vocabulary import RELATION_WORDS, Relation
from wikifold.librarian.briefing.briefer import Briefer
from wikifold.llm.budgets import Budget
from wikifold.markdown.document import with_relations_in_words
from wikifold.store.tables import Alias
from wikifold.wiki.entities.registry import is_page_of

pytestmark = pytest.mark.both_databases

WROTE, PAYS, LEADS = "Osvaldo wrote the billing service.", "Ozzy pays the billing invoices.", "Osvaldo leads support."
NAME = {"name": "Osvaldo", "aliases": ["Ozzy"], "type": "person"}


@pytest.fixture
async def billing(desk, model):
    """A conversation that names a person on a page about something else."""
    tasks = [
        {"page": "new1", "text": text, "owner": owner, "sources": source(2, text)}
        for text, owner in (("Renew the certificate.", "Ozzy"), ("Thank Osvaldo.", "Ana"))
    ]
    model.script = [
        {
            "pages": [{"page": "new1", "title": "Billing", "type": "project"}],
            "add": [add("new1", WROTE), add("new1", PAYS)],
            "open": tasks,
            "name": [NAME | {"page": "new1"}],
        }
    ]
    return await desk.file(f"{WROTE} {PAYS}", "Ozzy: Renew the certificate. Ana: Thank Osvaldo.", on="2026-03-01")


@pytest.fixture
async def own_page(desk, model, billing):
    def plan(request):
        target = read_briefing(request.briefing).pages["Billing"]
        return {
            "pages": [{"page": "new1", "title": "Osvaldo", "type": "person"}],
            "add": [add("new1", LEADS)],
            "relate": [{"page": "new1", "relation": "owns", "target": target, "sources": source(1, "owns billing")}],
            "name": [{"name": "Osvaldo", "type": "person", "page": "new1"}],
        }

    model.script = [plan]
    await desk.file(f"{LEADS} He owns billing.", on="2026-03-02")
    return await desk.page("Osvaldo")


async def entities(desk):
    return [(entity.names, entity.page_title) for entity in (await desk.list_entities(wiki=desk.wiki)).entities]


@pytest.mark.parametrize(
    ("name", "title", "type", "expected"),
    [
        ("Tom", "Tom Baker", "person", True),
        ("Acme Ltd", "Acme", "concept", True),
        ("Tom", "Tom's Mother", "person", False),
        ("Tom", "Tom and Ana", "person", False),
        ("Acme", "Acme Migration", "project", False),
        ("Tom Baker", "Tom Jones", "person", False),
    ],
)
def test_whose_page_it_is(name, title, type, expected):
    assert is_page_of([name], title, type) is expected


async def test_a_person_is_not_an_alias_of_another_subject(desk, billing):
    assert await entities(desk) == [(["Osvaldo", "Ozzy"], None)]
    assert {alias.page_id for alias in desk.rows(Alias)} == {None}


async def test_a_name_without_a_page_is_forgotten(desk, billing):
    await desk.forget_transcript(transcript_id=billing.transcript_id)
    assert rows_with(desk.services, "Osvaldo") == rows_with(desk.services, "Ozzy") == []


async def test_a_name_without_a_page_is_undone(desk, billing):
    (change, *_) = (await desk.get_history(wiki=desk.wiki)).changes
    await desk.undo(change_id=change.change_id)
    assert await entities(desk) == []


async def test_names_follow_a_person_to_their_page_and_are_forgotten_there(desk, billing, own_page):
    assert await entities(desk) == [(["Osvaldo", "Ozzy"], "Osvaldo")]
    await desk.forget_transcript(transcript_id=billing.transcript_id)
    assert rows_with(desk.services, "Ozzy") == []


async def test_a_person_page_shows_mentions_and_open_tasks_as_they_now_stand(desk, own_page):
    found = own_page.elsewhere
    assert {(item.text, item.title) for item in found.mentions} == {(WROTE, "Billing"), (PAYS, "Billing")}
    assert [item.text for item in found.open_tasks] == ["Renew the certificate."]
    await desk.edit(await desk.page("Billing"), "[ ] Renew", "[x] Renew")
    await desk.edit(await desk.page("Billing"), "owner: Ana", "owner: Osvaldo")
    await desk.edit(await desk.page("Billing"), "Ozzy pays", "Ana pays")
    found = (await desk.page("Osvaldo")).elsewhere
    assert [item.text for item in (*found.mentions, *found.open_tasks)] == [WROTE, "Thank Osvaldo."]


async def test_a_relation_shows_on_both_pages(desk, own_page):
    await desk.create_page(wiki=desk.wiki, title="Ana", content="## Relations\n\n- Reports to [[Ozzy]]\n")
    for title, expected in (("Billing", ("Owned by", "Osvaldo")), ("Osvaldo", ("Manager of", "Ana"))):
        assert [(item.reads, item.title) for item in (await desk.page(title)).elsewhere.relations] == [expected]
    await desk.delete_page(page_id=own_page.page_id)
    assert (await desk.page("Billing")).elsewhere is None


def test_relations_are_displayed_in_words_and_an_empty_heading_is_not():
    assert set(RELATION_WORDS) == set(get_args(Relation))
    content = "- uses [[A]]\n\n## Relations\n\n- works-at: [[B]]\n- uses up time\n"
    assert with_relations_in_words(content) == content.replace("works-at:", "Works at")
    assert with_relations_in_words("A.\n\n## Relations\n\n## Notes\n") == "A.\n\n\n\n## Notes\n"


async def needing_pages(desk, text, **options):
    await desk.say(text, **options)
    (job,) = desk.librarian.claim(desk.wiki, 1).jobs
    briefing = Briefer(desk.services).brief(job, Budget.for_model())
    return [entity.name for entity in briefing.entities if entity.needs_page]


async def test_the_briefing_marks_a_person_who_recurs(desk, billing):
    assert await needing_pages(desk, "Ozzy changed the billing invoices.") == ["Osvaldo"]


async def test_the_briefing_marks_a_speaker_who_is_not_registered(desk):
    await desk.file("Priya wrote the billing service. Priya pays the billing invoices.")
    assert await needing_pages(desk, "I changed the billing invoices.", name="Priya") == ["Priya"]


async def test_the_briefing_marks_nobody_who_has_a_page(desk, own_page):
    assert await needing_pages(desk, "Ozzy changed the billing invoices.") == []


async def test_a_person_page_is_not_broadened_to_another_subject(desk, model, own_page):
    edit = {"page": own_page.page_id, "title": "Support Team", "type": "concept"}
    model.script = [{"pages": [edit], "add": [add(own_page.page_id, "Osvaldo hired two people.")]}]
    await desk.file("Osvaldo hired two people.")
    assert (await desk.page("Osvaldo")).type == "person"
