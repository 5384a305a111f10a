"""Forgetting a text reaches what was made of it in other words, or says what it leaves."""

import pytest

from tests.support.invariants import assert_sound
from tests.support.plans import add
from tests.support.traces import rows_with
from tests.support.undoing import facts
from wikifold.markdown.document import Document

OFFSITE = "The offsite is in Lisbon in May."


async def file_reworded(desk, model, said, filed, **page):
    adds = [add("new1", filed, quote=said), add("new1", OFFSITE)]
    model.script = [{"pages": [{"page": "new1", "title": "Notes"} | page], "add": adds}]
    await desk.file(f"{said}. {OFFSITE}")


@pytest.mark.parametrize(
    ("said", "filed", "text", "gone"),
    [
        (
            "Marta was diagnosed with gout in March",
            "Marta received a diagnosis of gout.",
            "diagnosed with gout",
            "gout",
        ),
        ("Ana earns 71,300 euros a year", "Ana earns €71,300 a year.", "71,300 euros", "71,300"),
        ("Tom Quillon has the spare key", "Mr Quillon holds the spare key.", "Tom Quillon", "Quillon"),
    ],
)
async def test_a_statement_loses_the_words_that_were_cut_from_its_quote(desk, model, said, filed, text, gone):
    await file_reworded(desk, model, said, filed, title=f"Offsite and {gone}", summary=filed, rests_on=["a1"])
    await desk.forget_text(wiki=desk.wiki, text=text)
    assert (rows_with(desk.services, gone), await facts(desk, "Offsite")) == ([], [OFFSITE])
    assert_sound(desk)


async def test_a_statement_with_more_to_say_keeps_the_rest(desk, model):
    filed = "Quillon approved Friday's billing deploy after the load test passed."
    await file_reworded(desk, model, f"Tom {filed[:-1]}", filed)
    await desk.forget_text(wiki=desk.wiki, text="Tom Quillon")
    assert await facts(desk) == [filed.replace("Quillon", "[forgotten]"), OFFSITE]
    assert rows_with(desk.services, "quillon") == []
    assert_sound(desk)


async def test_a_statement_that_shares_no_word_with_the_cut_is_listed(desk, model):
    await file_reworded(desk, model, "Marta has had a myeloma since the spring", "Marta has blood cancer.")
    report = await desk.forget_text(wiki=desk.wiki, text="myeloma")
    assert [entry.text for entry in report.to_check] == ["Marta has blood cancer."]


async def test_a_phrase_that_was_filed_as_two_statements_goes(local_desk):
    await local_desk.file("The doctor said chronic\nglomerulitis needs a diet of rice.")
    await local_desk.forget_text(wiki=local_desk.wiki, text="chronic glomerulitis")
    assert rows_with(local_desk.services, "glomerulitis") == rows_with(local_desk.services, "chronic") == []


@pytest.mark.parametrize("title", ["Myeloma diagnosis", "Diagnosis", "Myeloma prognosis and Lisbon"])
async def test_a_conversations_title_is_no_support_for_what_was_erased(local_desk, title):
    fact = "Marta was diagnosed with myeloma in March."
    await local_desk.file(fact, OFFSITE, title=title)
    await local_desk.forget_text(wiki=local_desk.wiki, text=fact)
    assert rows_with(local_desk.services, "myeloma") == rows_with(local_desk.services, "gnosis") == []
    assert "Untitled" not in await local_desk.pages()
    assert_sound(local_desk)


async def test_a_title_that_nothing_left_bears_out_is_listed(desk):
    await desk.file("Marta has a myeloma.", OFFSITE, title="Cancer news")
    report = await desk.forget_text(wiki=desk.wiki, text="Marta has a myeloma.")
    assert [entry.text for entry in report.to_check] == ["Title: Cancer news"]


@pytest.mark.parametrize("name", ["Vasquillo", "Ingeborg Vasquillo"])
@pytest.mark.parametrize("inside", ["ivasquillo@clinic.example", "@drvasquillo", "vasquillo88", "callVasquillo"])
async def test_an_identifier_with_the_name_inside_is_listed(desk, name, inside):
    await desk.file("My therapist is Ingeborg Vasquillo.", f"Use {inside} for the hours.")
    report = await desk.forget_text(wiki=desk.wiki, text=name)
    assert [(entry.where[:4], entry.text) for entry in report.to_check] == [("Page", inside), ("Tran", inside)]


async def test_an_ordinary_word_with_the_name_inside_is_not_listed(desk):
    await desk.file("Ann is away.", "The planning starts in May.")
    assert (await desk.forget_text(wiki=desk.wiki, text="Ann")).to_check == []


async def test_a_page_that_is_left_has_a_title_and_a_summary_that_read_well(local_desk):
    await local_desk.file("The vet is Dr Plumtree in Hull.", "The cat eats salmon every day.")
    await local_desk.forget_text(wiki=local_desk.wiki, text="Plumtree")
    ((title, page),) = (await local_desk.pages()).items()
    summary = Document(page.content).summary()
    assert title not in ("Dr", "Untitled")
    assert ("salmon" in summary, "forgotten" in summary) == (True, False)
