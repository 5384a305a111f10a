import hashlib
import io
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from sqlmodel import SQLModel, delete, update

from tests.features.backups.conftest import agree, refuse
from tests.support.desk import Desk
from tests.support.traces import files_holding
from wikifold.accounts.tokens import authenticate, issue_token
from wikifold.base.errors import ConflictError, ForgottenError, InvalidInputError, NotFoundError
from wikifold.base.settings import Settings
from wikifold.features.backups import archive
from wikifold.features.backups.archive import backup_folder, zstd
from wikifold.features.backups.making import back_up
from wikifold.features.backups.restoring import check_backup, find_backup, restore
from wikifold.services.context import Services
from wikifold.store.database import Database
from wikifold.store.tables import Member, Token, Transcript, User, Wiki


def contents(services):
    with services.database.reading() as session:
        tables = [table for table in SQLModel.metadata.sorted_tables if table.name != "token"]
        return {table.name: sorted(map(repr, session.execute(table.select()))) for table in tables}


async def found(desk, query):
    return [hit.title for hit in (await desk.search(wiki=desk.wiki, query=query, mode="keyword", kind="page")).results]


@pytest.mark.both_databases
@pytest.mark.parametrize("into", ["sqlite", "postgres"])
async def test_all_of_it_comes_back_in_a_new_home_on_either_database(desk, settings, tmp_path, embedder, into, request):
    await desk.file("We deploy on Tuesdays. 我们周二部署 😀")
    await desk.say("Refunds take five days.")
    with desk.services.database.writing() as session:
        laptop = issue_token(session, desk.ctx.user_id, "api", "Laptop")
    backup = back_up(settings, None)
    assert dict(backup.counts) == {"users": 1, "wikis": 1, "pages": 1, "transcripts": 2, "pending": 1}

    url = request.getfixturevalue("new_postgres_url")(migrated=False) if into == "postgres" else ""
    new = Settings(home=tmp_path / "new", database_url=url, model=settings.model)
    assert restore(new, Path(backup.path), refuse).replaced_data is None
    with closing(Services.open(new, embedder)) as services:
        assert contents(services) == contents(desk.services)
        assert authenticate(services, new.token_file.read_text().strip()).administrator
        assert authenticate(services, laptop)
        restored = Desk(services)
        restored.wiki = desk.wiki
        await restored.drain()
        assert await found(restored, "refunds") == ["Notes"]


@pytest.mark.both_databases
async def test_data_is_replaced_only_when_asked_and_is_saved_first(desk, settings, put_back):
    await desk.file("We deploy on Tuesdays.")
    backup = back_up(settings, None).path
    await desk.create_page(wiki=desk.wiki, title="Later", content="About Zanzibar.")
    assert await found(desk, "Zanzibar") == ["Later"]
    await desk.reindex(wiki=desk.wiki)
    before = contents(desk.services)
    desk.services.close()
    with pytest.raises(ConflictError, match="replace 1 wiki with 2 pages and 1 transcript"):
        restore(settings, Path(backup), refuse)
    assert contents(desk.services) == before

    saved = put_back(backup).replaced_data
    assert files_holding(settings.home, "Zanzibar") == []
    await desk.create_page(wiki=desk.wiki, title="Instead", content="About Porto.")  # takes the same change number
    assert (await found(desk, "Zanzibar"), await found(desk, "Porto")) == ([], ["Instead"])
    assert find_backup(settings, None) == Path(backup)
    put_back(saved)
    assert contents(desk.services) == before


@pytest.mark.both_databases
async def test_what_was_forgotten_since_stays_forgotten(desk, settings, put_back):
    await desk.file("We deploy on Tuesdays.")
    secret = await desk.file("The launch is in Zanzibar.")
    backup = back_up(settings, None).path
    later = await desk.file("The offsite is in Timbuktu.")
    for transcript in (secret, later):
        await desk.forget_transcript(transcript_id=transcript.transcript_id)
    assert put_back(backup).withdrawals.transcripts == 1
    assert "Zanzibar" not in str(contents(desk.services)) and files_holding(settings.home, "Zanzibar") == []
    assert "Tuesdays" in (await desk.page()).content
    for words in ("The launch is in Zanzibar.", "The offsite is in Timbuktu."):
        with pytest.raises(ForgottenError):
            await desk.say(words)
    put_back(backup, exact=True)
    assert "Zanzibar" in (await desk.page()).content


async def test_access_that_was_taken_away_since_stays_away(desk, settings, put_back):
    ben, cy = desk.stranger("Ben").ctx.user_id, desk.stranger("Cy").ctx.user_id
    with desk.services.database.writing() as session:
        kept, leaked = (issue_token(session, desk.ctx.user_id, "api", name) for name in ("Kept", "Leaked"))
        session.add_all(Member(user_id=user, wiki_id=desk.wiki, role="editor") for user in (ben, cy))
    backup, own = back_up(settings, None).path, settings.token_file.read_text()
    with desk.services.database.writing() as session:
        session.exec(delete(Token).filter_by(name="Leaked"))
        session.exec(delete(Member).filter_by(user_id=ben))
        session.exec(update(Member).filter_by(user_id=cy).values(role="reader"))
        session.exec(update(User).filter_by(id=ben).values(disabled=True, password_hash="changed"))
    assert put_back(backup).withdrawals.tokens == 1
    assert authenticate(desk.services, kept) and not authenticate(desk.services, leaked)
    assert settings.token_file.read_text() == own
    assert {one.user_id: one.role for one in desk.rows(Member)} == {desk.ctx.user_id: "owner", cy: "reader"}
    assert [(user.name, user.password_hash) for user in desk.rows(User, User.disabled)] == [("Ben", "changed")]


async def test_an_owner_who_handed_a_wiki_over_does_not_get_it_back(desk, settings, put_back):
    ben = desk.stranger("Ben")
    backup = back_up(settings, None).path
    await desk.share_wiki(wiki=desk.wiki, user="Ben", role="owner")
    await ben.unshare_wiki(wiki=desk.wiki, user=desk.ctx.user_id)
    assert put_back(backup).withdrawals.roles == 1
    assert [(one.user_id, one.role) for one in desk.rows(Member)] == [(ben.ctx.user_id, "owner")]
    assert desk.rows(Wiki)[0].owner_id == ben.ctx.user_id


@pytest.mark.both_databases
async def test_undoing_a_restore_brings_back_the_people_and_tokens_that_it_lost(desk, settings, put_back):
    with desk.services.database.writing() as session:
        leaked = issue_token(session, desk.ctx.user_id, "api", "Leaked")
    backup = back_up(settings, None).path
    ben = desk.stranger("Ben").ctx.user_id
    await desk.share_wiki(wiki=desk.wiki, user="Ben", role="editor")
    with desk.services.database.writing() as session:
        bens = issue_token(session, ben, "api", "Laptop")
    saved = put_back(backup).replaced_data
    assert not authenticate(desk.services, bens)
    with desk.services.database.writing() as session:
        session.exec(delete(Token).filter_by(name="Leaked"))
    put_back(saved)
    assert authenticate(desk.services, bens) and not authenticate(desk.services, leaked)
    assert [one.role for one in desk.rows(Member, Member.user_id == ben)] == ["editor"]


@pytest.mark.both_databases
async def test_the_backup_schedule_stays_as_it_is_now(desk, settings, put_back):
    unscheduled = back_up(settings, None).path
    await desk.schedule_backups(every_minutes=60, keep=1)
    keeping_one = back_up(settings, None).path
    await desk.schedule_backups(at="04:00", keep=30)
    for backup in (keeping_one, unscheduled):
        put_back(backup)
        schedule = (await desk.list_backups()).schedule
        assert (schedule.enabled, schedule.at, schedule.every_minutes, schedule.keep) == (True, "04:00", None, 30)


async def test_a_restored_copy_neither_deletes_nor_passes_for_the_originals_backups(desk, settings, tmp_path):
    original = Path(back_up(settings, None, "scheduled").path)
    copy = Settings(home=tmp_path / "look", backup_dir=original.parent)
    restore(copy, find_backup(copy, None), refuse)
    first = back_up(copy, 1, "scheduled")
    assert (first.deleted, back_up(copy, 1, "scheduled").deleted) == ([], [first.path])
    with pytest.raises(ConflictError, match=f"another database.*{original.name}"):
        find_backup(settings, None)


@pytest.mark.sqlite_only
async def test_a_damaged_database_is_moved_aside(desk, settings, put_back):
    await desk.file("We deploy on Tuesdays.")
    backup = back_up(settings, None).path
    desk.services.close()
    settings.database_file.write_bytes(b"not a database" * 100)
    with pytest.raises(ConflictError, match="is damaged"):
        restore(settings, Path(backup), refuse)
    assert Path(put_back(backup).replaced_data, "wikifold.db").read_bytes().startswith(b"not a database")
    assert len(desk.rows(Transcript)) == 1


async def test_a_backup_of_the_first_release_is_migrated(tmp_path, embedder):
    old, new = (Settings(home=tmp_path / name, backup_dir=tmp_path / "why? 100%20 ö#") for name in ("old", "new"))
    old.home.mkdir()
    with closing(Database(old.database)) as database:
        database.migrate("0007")
    with closing(sqlite3.connect(old.database_file)) as connection:
        connection.executescript("""
            INSERT INTO installation VALUES ('2222222222');
            INSERT INTO user VALUES ('3333333333', 'Ana', 'ana', '2026-01-01 00:00:00', 1, 0, NULL);
            INSERT INTO wiki (id, owner_id, name, name_key, description, guide, content, revision, change_count,
                              last_forgetting, created_at, hold_reason, hold_count)
            VALUES ('4444444444', '3333333333', 'Old', 'old', '', '', 'Hello', 1, 0, 0, '2026-01-01 00:00:00', '', 0);
            INSERT INTO member VALUES ('3333333333', '4444444444', 'owner');
        """)
        backup = back_up(old, None)
        assert connection.execute("SELECT * FROM alembic_version").fetchall() == [("0007",)]
    for settings in (new, old):
        restore(settings, Path(backup.path), agree)
        with closing(Services.open(settings, embedder)) as services:
            assert "Hello" in (await Desk(services).get_wiki(wiki="Old")).content
    assert {path.name for path in tmp_path.iterdir()} == {"old", "new", "why? 100%20 ö#"}


def forge(good, *, sql="", manifest=None, member=None):
    """The same backup with something changed, and its checksum put right."""
    described = archive.unpack(good, database := good.with_name("forged.db"))
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(sql)
    data = database.read_bytes()
    described = described.model_copy(update={"sha256": hashlib.sha256(data).hexdigest()} | (manifest or {}))
    with zstd.ZstdFile(good, "w") as packed, tarfile.TarFile(fileobj=packed, mode="w") as tar:
        for name, content in (("manifest.json", described.model_dump_json().encode()), ("wikifold.db", data)):
            info = tarfile.TarInfo(name)
            info.size = len(content)
            for field, value in (member or {}).items() if name == "wikifold.db" else ():
                setattr(info, field, value)
            tar.addfile(info, io.BytesIO(content))


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


SPOILED = {
    "empty": (lambda path: path.write_bytes(b""), "not a Wikifold backup"),
    "text": (lambda path: path.write_text("Hello"), "not a Wikifold backup"),
    "cut short": (lambda path: path.write_bytes(path.read_bytes()[:-200]), "cut short"),
    "a flipped bit": (flip_a_byte, "damaged"),
    "another's checksum": (lambda path: forge(path, manifest={"sha256": "0"}), "checksum"),
    "a path that leads out": (lambda path: forge(path, member={"name": "../../escaped"}), "no file called"),
    "a link": (lambda path: forge(path, member={"type": tarfile.SYMTYPE, "linkname": "../x"}), "no file called"),
    "an id that leads out": (lambda path: forge(path, sql="UPDATE wiki SET id = '../..'"), "an id"),
    "other tables": (lambda path: forge(path, sql="DROP TABLE wiki"), "no such table"),
    "a newer schema": (lambda path: forge(path, sql="UPDATE alembic_version SET version_num = '9999'"), "newer"),
    "an unreleased schema": (lambda path: forge(path, sql="UPDATE alembic_version SET version_num = '0003'"), "0.1.0"),
    "a newer format": (lambda path: forge(path, manifest={"format": 2}), "newer"),
}


@pytest.mark.sqlite_only
async def test_a_spoiled_backup_is_refused_and_changes_nothing(desk, settings, tmp_path):
    await desk.file("We deploy on Tuesdays.")
    good, before = Path(back_up(settings, None).path), contents(desk.services)
    assert check_backup(settings, good).counts.pages == 1
    for spoil, complaint in SPOILED.values():
        (path := tmp_path / "spoiled.tar.zst").write_bytes(good.read_bytes())
        spoil(path)
        with pytest.raises(InvalidInputError, match=complaint):
            restore(settings, path, agree)
    assert contents(desk.services) == before
    assert list(backup_folder(settings).iterdir()) == [good] and not list(tmp_path.rglob("escaped"))
    with pytest.raises(NotFoundError, match="no backup in"):
        find_backup(settings, settings.home)
