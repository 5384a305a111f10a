"""Dates as earlier versions stored them."""

import contextlib
from datetime import timedelta

import pytest
from sqlmodel import update

from tests.features.vault.support import Vault
from tests.support.desk import Desk
from tests.wiki.dates.test_ordering import FLY, HEROKU, RENDER, standing
from wikifold.base import clock
from wikifold.store.tables import Wiki
from wikifold.wiki import date_repair
from wikifold.wiki.pages import ordering
from wikifold.wiki.transcripts import conversation


@pytest.fixture
def earlier_version(desk, monkeypatch):
    """Within this, every date is believed and no source is undated. Leaving it is the upgrade."""

    @contextlib.contextmanager
    def running():
        message_date = conversation.MessageDate
        with monkeypatch.context() as patch:
            patch.setattr(conversation, "plausible_time", lambda moment, present: moment)
            patch.setattr(
                conversation, "MessageDate", lambda *at, **flags: message_date(*at, flags["date_assumed"], False)
            )
            patch.setattr(ordering, "is_in_future", lambda moment, present: False)
            yield
        with desk.services.database.writing() as session:
            session.exec(update(Wiki).values(dates_checked=False))

    return running


def upgrade(desk):
    date_repair.repair_unchecked_dates(desk.services.database)


@pytest.mark.parametrize("days_ahead", [3, 13_000])
async def test_a_future_date_gives_way_to_what_it_kept_off_the_page(desk, earlier_version, monkeypatch, days_ahead):
    wrong = clock.now() + timedelta(days=days_ahead)
    with earlier_version():
        await desk.file(RENDER, on="2021-01-01")
        mistyped = await desk.file(HEROKU, on=clock.day(wrong))
        await desk.file(FLY, on="2024-05-01")
        assert await standing(desk) == [HEROKU]
    monkeypatch.setattr(date_repair, "now", lambda: wrong + timedelta(days=1))  # the day has come and gone

    upgrade(desk)

    assert await standing(desk) == [FLY]
    page = await desk.page()
    assert clock.day(wrong) not in page.content + str(page.timeline)
    assert "is in the future" in (await desk.get_receipt(transcript_id=mistyped.transcript_id)).receipt.warning


async def test_an_import_stays_on_its_page_but_no_longer_outranks_dates(desk, earlier_version):
    with earlier_version():
        await desk.file(RENDER, on="2021-01-01")
        await desk.file(HEROKU, backlog=True)
    before = (await desk.page()).content
    upgrade(desk)
    assert (await desk.page()).content == before
    await desk.file(FLY, on="2024-05-01")
    assert await standing(desk) == [FLY]


async def test_sound_dates_are_left_alone(desk, earlier_version):
    with earlier_version():
        await desk.file(RENDER, on="2021-01-01")
        await desk.file(HEROKU)
    history = await desk.get_history(wiki=desk.wiki)
    upgrade(desk)
    assert await desk.get_history(wiki=desk.wiki) == history
    await desk.file(FLY, on="2024-05-01")
    assert await standing(desk) == [HEROKU]


async def test_an_earlier_versions_export_is_repaired_as_it_is_imported(desk, earlier_version, tmp_path):
    with earlier_version():
        await desk.file(HEROKU, on="2062-03-01")
        await desk.file(FLY, on="2024-05-01")
    vault = Vault(desk, tmp_path / "export")
    vault.export()
    for path in (vault / "raw").iterdir():
        path.write_text(path.read_text().replace(',"dates_checked":true', ""))
    copy = await Desk(desk.services).open("Copy")
    vault.import_into(copy)
    assert await standing(copy) == [FLY]
