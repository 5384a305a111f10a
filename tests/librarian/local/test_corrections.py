"""What a later conversation does to a statement or a task."""

import pytest

MARCH, JUNE = "2026-03-02T10:00:00Z", "2026-06-01T10:00:00Z"
CORRECTIONS = [
    ("The office rent is 900 euros a month.", "The office rent went up to 950 euros a month."),
    ("Choir practice is on Tuesdays.", "Choir practice has moved to Fridays."),
    ("The billing API listens on port 8080.", "The billing API now listens on port 9100."),
]


@pytest.mark.parametrize(("old", "new"), CORRECTIONS)
@pytest.mark.parametrize("in_order", [True, False])
async def test_a_plain_correction_retires_the_old_value_whichever_arrives_first(wiki, old, new, in_order):
    for text, day in [(old, MARCH), (new, JUNE)][:: 1 if in_order else -1]:
        await wiki.file(f"Ana: {text}", on=day)
    assert await wiki.statements() == [new]
    [page] = (await wiki.desk.pages()).values()
    assert old not in page.content
    assert any(old in entry.event for entry in page.timeline)


async def test_the_part_that_still_holds_stays(wiki):
    await wiki.file("Ana: We deploy on Tuesdays and Thursdays, never after 16:00.", on=MARCH)
    await wiki.file("Ana: We now deploy on Mondays, not Tuesdays and Thursdays.", on=JUNE)
    assert await wiki.statements() == ["We now deploy on Mondays.", "We deploy, never after 16:00."]


@pytest.mark.parametrize(
    ("old", "new", "rest"),
    [
        (
            "The photographer costs $2,000 and the band costs $1,500.",
            "The photographer now costs $2,400.",
            "The band costs $1,500.",
        ),
        (
            "Backups run nightly at 02:00 and are kept for 30 days.",
            "Backups are now kept for 90 days.",
            "Backups run nightly at 02:00.",
        ),
        (
            "The API limit is 100 requests for free accounts and 1000 for paid accounts.",
            "We raised the API limit for free accounts to 200 requests.",
            "The API limit is … 1000 for paid accounts.",
        ),
    ],
)
async def test_of_two_figures_the_other_stays(wiki, old, new, rest):
    await wiki.file(f"Ana: {old}", on=MARCH)
    await wiki.file(f"Ana: {new}", on=JUNE)
    assert await wiki.statements() == [new, rest]


async def test_a_plain_correction_in_another_language_retires_the_old_value(wiki):
    new = "El alquiler del piso ha subido a 920 euros al mes."
    await wiki.file("Ana: El alquiler del piso es de 850 euros al mes.", on=MARCH)
    await wiki.file(f"Ana: {new}", on=JUNE)
    assert await wiki.statements() == [new]


async def test_a_correction_reaches_a_page_on_another_subject(wiki):
    await wiki.file("Ana: The Lisbon hotel budget is 900 euros.", title="Offsite", on=MARCH)
    await wiki.file("Ana: The Lisbon hotel budget is now 1,200 euros.", title="Quarterly accounts", on=JUNE)
    assert await wiki.outline() == {"Offsite": {"": ["The Lisbon hotel budget is now 1,200 euros."]}}


@pytest.mark.parametrize("new", ["We decided to raise the fee to 56 euros.", "We decided on a fee of 56 euros."])
async def test_a_later_meetings_decision_stays_in_its_own_minutes(wiki, new):
    for text, day in ("We decided on a fee of 48 euros.", MARCH), (new, JUNE):
        await wiki.file(f"Ana: {text}", "Ben: Thanks, Ana.", title="Club meeting", on=day)
    assert await wiki.title_of("56 euros") == "Club meeting, 2026-06-01"
    assert all(text.startswith("*Earlier") for text in await wiki.statements() if "48 euros" in text)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The staging server has 4 GB of memory.", "The mail server now has 8 GB of memory."),
        ("Bins go out on Thursday night.", "Bins go out on Monday this week only."),
        (
            "Douglas is a retired film producer in East Haven, Montserrat.",
            "Aunt Ines has been with Douglas for 3 years now, and she met him at the Montserrat Film Festival in 2020.",
        ),
        ("Ward 6 has 22 beds.", "Ward 8 has 30 beds."),
        ("Ana: I pay 900 euros in rent.", "Ben: I now pay 700 euros in rent."),
    ],
)
async def test_a_look_alike_is_left_alone(wiki, old, new):
    for text, day in (old, MARCH), (new, JUNE):
        await wiki.file(text if ": " in text else f"Ana: {text}", on=day)
    assert sorted(await wiki.statements()) == sorted([old, new])


async def test_a_likely_change_keeps_both_with_the_older_marked(wiki):
    await wiki.file("Ana: The office rent is 900 euros a month.", on=MARCH)
    await wiki.file("Ana: The office rent is 950 euros a month.", on=JUNE)
    assert await wiki.statements() == [
        "The office rent is 950 euros a month.",
        "*Earlier (2026-03-02):* The office rent is 900 euros a month.",
    ]
    assert "900" not in await wiki.summary((await wiki.titles())[0])


@pytest.mark.parametrize("new", ["Dad's warfarin has been cut to 3 mg.", "Dad takes 3 mg of warfarin."])
@pytest.mark.parametrize("in_order", [True, False])
async def test_a_fact_beside_the_changed_one_is_neither_retired_nor_marked(wiki, new, in_order):
    old = "Dad takes 5 mg of warfarin, and my sister Ines holds his power of attorney."
    for text, day in [(old, MARCH), (new, JUNE)][:: 1 if in_order else -1]:
        await wiki.file(f"Ana: {text}", on=day)
    current = [text for text in await wiki.statements() if not text.startswith("*Earlier")]
    assert sorted(current) == sorted([new, "Ana: My sister Ines holds his power of attorney."])


async def test_what_a_person_wrote_is_never_replaced(wiki):
    await wiki.file("Ana: The office rent is 900 euros a month.", on=MARCH)
    [page] = (await wiki.desk.pages()).values()
    await wiki.desk.edit(page, "- The office rent is 900", "- The office rent is 910")
    await wiki.file("Ana: The office rent went up to 950 euros a month.", on=JUNE)
    text = await wiki.text()
    assert ("910" in text, "950" in text) == (True, True)


async def test_a_task_is_ticked_when_it_is_reported_done_and_not_before(wiki):
    await wiki.file("Ana: I'll renew the fire certificate by Friday.", on=MARCH)
    await wiki.file("Ana: The fire certificate costs 80 euros.", on=MARCH)
    assert "[ ] Renew the fire certificate by Friday. (owner: Ana; due: 2026-03-06)" in await wiki.statements()
    await wiki.file("Ana: I've renewed the fire certificate.", on=JUNE)
    assert "[x] Renew the fire certificate" in await wiki.text()


async def test_a_task_takes_its_new_date(wiki):
    await wiki.file("Ana: I need to send the grant report by 14 April.", on=MARCH)
    await wiki.file("Ana: The grant report has been moved, and is now due 27 June.", on=JUNE)
    [task] = await wiki.statements()
    assert (task[:3], task.endswith("(owner: Ana; due: 2026-06-27)")) == ("[ ]", True)
