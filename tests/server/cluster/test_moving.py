import json

import pytest

from tests.support.desk import Desk
from tests.support.invariants import assert_sound
from tests.support.service import Service
from wikifold.accounts.tokens import authenticate
from wikifold.base.errors import ConflictError, SetupError
from wikifold.base.settings import DEFAULT_CLAUDE, Settings
from wikifold.store.opening import lock_home, move_to_postgres

pytestmark = pytest.mark.sqlite_only


async def test_a_home_moves_with_its_token_its_history_and_its_waiting_work(desk, open_services, new_postgres_url):
    home, url = desk.services.settings.home, new_postgres_url(migrated=False)
    filed, waiting = await desk.file("The hedge was trimmed."), await desk.say("The tax return is due.")
    before, token = await desk.page(), desk.services.settings.token_file.read_text().strip()
    desk.services.close()

    result = Service(home, WIKIFOLD_DATABASE_URL=url).cli("move-to-postgres", "--json")
    report = json.loads(result.stdout)
    assert report["rows"]["transcript"] == 2
    assert not list(home.rglob("*.db*")), "nothing is left in the home that forgetting would miss"
    with pytest.raises(SetupError, match="was moved to PostgreSQL"):
        open_services()

    moved = Desk(open_services(database_url=url, model=DEFAULT_CLAUDE))
    moved.wiki = desk.wiki
    assert moved.services.installation_id == desk.services.installation_id, "so its workflows carry on"
    assert authenticate(moved.services, token)
    assert await moved.page() == before
    await moved.drain()
    assert (await moved.get_transcript(transcript_id=waiting)).status == "ingested"
    await moved.forget_transcript(transcript_id=filed.transcript_id)
    assert [found.ref for found in (await moved.search(wiki=desk.wiki, query="hedge", mode="keyword")).results] == []
    assert_sound(moved)

    old = Desk(open_services(database_url=f"sqlite:///{report['old_database']}"))
    assert (await old.get_page(page_id=before.page_id)).content == before.content, "the old file is whole"


async def test_it_refuses_what_would_lose_data(desk, open_services, new_postgres_url, tmp_path):
    home, url = desk.services.settings.home, new_postgres_url()
    with pytest.raises(SetupError, match="Set WIKIFOLD_DATABASE_URL"):
        move_to_postgres(Settings(home=home))
    with pytest.raises(SetupError, match="Check WIKIFOLD_HOME"):
        move_to_postgres(Settings(home=tmp_path / "elsewhere", database_url=url))
    settings = Settings(home=home, database_url=url)
    with lock_home(settings, shared=True), pytest.raises(SetupError, match="Stop it first"):
        move_to_postgres(settings)

    elsewhere = await Desk(open_services(home=tmp_path / "elsewhere", database_url=url)).open("Theirs")
    with pytest.raises(SetupError, match="nodes are connected"):
        move_to_postgres(settings)
    elsewhere.services.close()
    with pytest.raises(ConflictError, match="already holds wikis"):
        move_to_postgres(settings)
    assert settings.database_file.exists()
