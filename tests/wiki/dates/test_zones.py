"""A wiki's days are those of its time zone."""

import io
from datetime import UTC, datetime, timedelta

import pytest
from pydantic import ValidationError

from tests.features.vault.support import Vault
from tests.support.desk import Desk
from tests.support.service import Service
from wikifold.base.clock import now, zone_named
from wikifold.features.importers.backlog import ImportFilter
from wikifold.operations.imports import import_files

WEST, EAST = "America/Los_Angeles", "Pacific/Kiritimati"
FACT = "The kiln was fired yesterday."
EVENING = "2026-03-03T04:30:00Z"  # half past eight on 2 March, in the west


async def move_to(desk, zone):
    await desk.describe_wiki(wiki=desk.wiki, time_zone=zone)


async def found_on(desk, day, query="kiln"):
    results = (await desk.search(wiki=desk.wiki, query=query, mode="keyword", since=day, until=day)).results
    return sorted((result.ref.partition(":")[0], result.date) for result in results)


@pytest.mark.parametrize(
    ("zone", "given", "day"),
    [
        (WEST, EVENING, "2026-03-02"),
        (WEST, 1772512200, "2026-03-02"),
        (WEST, "2026-07-03T07:30:00Z", "2026-07-03"),  # summer time
        (WEST, "2026-01-03T07:30:00Z", "2026-01-02"),
        (WEST, "2026-03-02", "2026-03-02"),
        (WEST, "1850-03-02", "1850-03-02"),  # an offset with seconds
        (EAST, "2026-03-02", "2026-03-02"),
        (EAST, "2026-03-02T23:30", "2026-03-02"),
        ("America/Santiago", "2026-09-06", "2026-09-06"),  # a day with no midnight
        (EAST, "2026-03-02T23:30-08:00", "2026-03-02"),  # the speaker's own day
    ],
)
async def test_a_message_falls_on_one_day_everywhere(desk, model, tmp_path, zone, given, day):
    await move_to(desk, zone)
    transcript = await desk.file(FACT, on=given)
    page = await desk.page()
    yesterday = (datetime.fromisoformat(day) - timedelta(days=1)).date()
    assert f"[Ana, {day}; from that day, “yesterday” is {yesterday}]" in page.content
    assert [entry.date for entry in page.timeline] == [day]
    assert f' {day}">' in model.requests[0].briefing
    assert str(transcript.date.date()) == day
    assert await found_on(desk, day) == [("Page", day), ("Transcript", day)]
    assert (await desk.explain_statement(page_id=page.page_id, words="kiln")).statements[0].date == day
    vault = Vault(desk, tmp_path / "export")
    vault.export()
    assert [path.name[:10] for path in (vault / "raw").iterdir()] == [day]
    await desk.file("The kiln is cold.", on="2026-12-01")
    assert f"b1 {day} (" in model.requests[1].briefing


async def test_tomorrows_date_from_a_sender_in_the_east_is_not_shifted(desk):
    await move_to(desk, "Etc/GMT+12")
    their_day = now().astimezone(zone_named(EAST)).date().isoformat()
    assert (await desk.file(FACT, on=their_day)).receipt.warning is None
    assert f"[Ana, {their_day};" in (await desk.page()).content


@pytest.mark.parametrize("zone", ["Etc/GMT+12", EAST])  # one of them is always on another day than UTC
async def test_today_and_as_of_are_the_wikis(desk, zone):
    await move_to(desk, zone)
    today = now().astimezone(zone_named(zone)).date()
    page = await desk.create_page(wiki=desk.wiki, title="Glazes", content="Celadon needs reduction.")
    assert await found_on(desk, today, "celadon") == [("Page", str(today))]
    assert (await desk.search(wiki=desk.wiki, query="what happened today")).results
    assert (await desk.get_history(wiki=desk.wiki)).changes[0].at.date() == today
    assert (await desk.get_page(page_id=page.page_id, as_of=str(today))).revision == 1
    with pytest.raises(Exception, match=f"the first from {today}"):
        await desk.get_page(page_id=page.page_id, as_of=str(today - timedelta(days=1)))
    noted = await desk.append_timeline(page_id=page.page_id, event="Mixed.", source="Ana", at="2026-03-02")
    assert noted.timeline[0].date == "2026-03-02"


async def test_since_is_a_day_in_the_wikis_zone(desk):
    await move_to(desk, WEST)
    chat = f'[{{"role": "user", "content": "{FACT}", "at": "{EVENING}"}}]'.encode()
    for since, new in ((3, 0), (2, 1)):
        selection = ImportFilter(datetime(2026, 3, since))  # noqa: DTZ001
        assert import_files(desk.ctx, desk.wiki, [("chat.json", io.BytesIO(chat))], selection).counts["new"] == new


async def test_a_new_zone_leaves_what_was_said_on_its_day_and_still_knows_it(desk):
    await move_to(desk, "UTC")
    first = await desk.file(FACT, on="2026-03-02")
    before = (await desk.page()).content
    await move_to(desk, WEST)
    assert await desk.say(FACT, on="2026-03-02") == first.transcript_id
    assert (await desk.page()).content == before
    assert await found_on(desk, "2026-03-02") == [("Page", "2026-03-02"), ("Transcript", "2026-03-02")]
    await desk.undo(change_id=(await desk.get_history(wiki=desk.wiki)).changes[0].change_id)
    assert (await desk.find_wiki(wiki=desk.wiki)).time_zone == "UTC"


@pytest.mark.parametrize("zone", [WEST, EAST])
@pytest.mark.parametrize("external_id", [None, "kiln"])
async def test_a_time_stored_as_utc_is_not_said_again_in_another_zone(desk, zone, external_id):
    await move_to(desk, "UTC")
    first = {"role": "user", "content": FACT, "at": "2026-03-02T10:00"}
    await desk.file(first, external_id=external_id)
    await desk.file({"role": "user", "content": "The kiln is cold.", "at": "2026-03-02T11:00"}, external_id=external_id)
    await move_to(desk, zone)
    again = await desk.add_transcript(wiki=desk.wiki, messages=[first], external_id=external_id)
    assert again.arrival == "unchanged"


async def test_an_unknown_zone_is_refused(desk):
    with pytest.raises(ValidationError, match="must be a time zone's name"):
        await move_to(desk, "Mars/Olympus")


async def test_an_export_carries_the_zone_the_days_and_what_is_undated(desk, tmp_path):
    await move_to(desk, WEST)
    dated = await desk.file({"role": "user", "content": FACT, "at": EVENING})
    await desk.file("The kiln is cold.", backlog=True)
    vault = Vault(desk, tmp_path / "export")
    vault.export()
    assert "2026-03-02 20:30 UTC-08:00" in next((vault / "raw").glob(f"*{dated.transcript_id}*")).read_text()
    copy = await Desk(desk.services).open("Copy")
    vault.import_into(copy)
    assert (await copy.find_wiki(wiki="Copy")).time_zone == WEST
    lists = [(await one.list_transcripts(wiki=one.wiki)).transcripts for one in (desk, copy)]
    assert len({tuple((head.date.isoformat(), head.undated) for head in heads) for heads in lists}) == 1


@pytest.mark.slow
def test_the_default_is_the_services_zone_and_times_are_labelled(tmp_path):
    (chat := tmp_path / "chat.json").write_text(f'[{{"role": "user", "content": "{FACT}", "at": "{EVENING}"}}]')
    with Service(tmp_path / "home", TZ=WEST, WIKIFOLD_MODEL="local") as service, service.http() as http:
        service.environment["TZ"] = "UTC"  # the command's own zone does not matter
        assert "1 skipped" in service.cli("add", chat, "--wiki", "Pots", "--since", "2026-03-03").stdout
        assert service.cli("add", chat, "--wiki", "Pots", "--since", "2026-03-02", "--wait").returncode == 0
        (head,) = http.get("/api/v1/wikis/Pots/transcripts").json()["transcripts"]
        assert datetime.fromisoformat(head["date"]) == datetime(2026, 3, 3, 4, 30, tzinfo=UTC)
        assert "2 Mar 2026, 20:30 PST" in http.get(f"/transcripts/{head['transcript_id']}").text
        assert " UTC-0" in service.cli("log", "--wiki", "Pots").stdout
