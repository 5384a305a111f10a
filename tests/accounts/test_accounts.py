import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from pydantic import ValidationError
from sqlmodel import SQLModel, update

from tests.accounts.site import holder
from wikifold.accounts.tokens import authenticate, hash_of
from wikifold.accounts.users import ensure_owner
from wikifold.base.clock import now
from wikifold.base.errors import ConflictError, ForbiddenError, InvalidInputError, NotFoundError
from wikifold.operations import sharing
from wikifold.store.tables import Member, Message, Spending, Token, User
from wikifold.store.tables.accounts import Invitation

pytestmark = pytest.mark.both_databases

PASSWORD = "correct horse battery"


async def user(desk, name, role=None):
    made = await desk.create_user(name=name)
    if role:
        await desk.share_wiki(wiki=desk.wiki, user=name, role=role)
    return holder(desk.services, made.token)


def code_of(link):
    return link.url.partition("code=")[2]


def expire(desk, table):
    with desk.services.database.writing() as session:
        session.exec(update(table).where(table.expires_at > now()).values(expires_at=now() - timedelta(seconds=1)))


async def test_users_are_added_renamed_disabled_and_enabled(desk):
    made = await desk.create_user(name="  Zoë   Ng ")
    with pytest.raises(ConflictError):
        await desk.create_user(name="ZOË NG")
    for name in ("a/b", "..", "Zo\u200bë Ng", "The Librarian"):
        with pytest.raises(ValidationError):
            await desk.create_user(name=name)
    with pytest.raises(ConflictError):
        await desk.update_user(user="zoë ng", name=desk.ctx.user_name)

    await desk.update_user(user="zoë ng", name="Zoe", disabled=True)
    assert authenticate(desk.services, made.token) is None
    assert [one.name for one in (await desk.list_users()).users if one.disabled] == ["Zoe"]
    await desk.update_user(user=made.user_id, disabled=False, administrator=True)
    zoe = holder(desk.services, made.token)
    for name in ("Zoe", desk.ctx.user_name):  # neither herself nor the first user
        for change in ({"disabled": True}, {"administrator": False}):
            with pytest.raises(InvalidInputError):
                await zoe.update_user(user=name, **change)


async def test_a_disabled_users_wikis_can_be_handed_over(desk):
    ana, bo = await user(desk, "Ana"), await user(desk, "Bo")
    await ana.create_wiki(name="Plans")
    with pytest.raises(InvalidInputError, match="not disabled"):
        await desk.update_user(user="Ana", heir="Bo")
    await desk.update_user(user="Ana", disabled=True, heir="Bo")
    assert [one.name for one in (await bo.unshare_wiki(wiki="Plans", user="Ana")).members] == ["Bo"]


async def test_an_editor_edits_under_their_own_name_and_manages_nothing(desk):
    editor = await user(desk, "Ed", "editor")
    await editor.create_page(wiki="notes", title="Mine", content="Words.")
    assert (await desk.get_history(wiki=desk.wiki)).changes[0].author == "Ed"
    for refused in (
        editor.share_wiki(wiki=desk.wiki, user="Ed", role="owner"),
        editor.unshare_wiki(wiki=desk.wiki, user=desk.ctx.user_name),
        editor.create_invitation(wiki=desk.wiki),
        editor.delete_wiki(wiki=desk.wiki, confirm="Notes"),
    ):
        with pytest.raises(ForbiddenError):
            await refused
    await editor.unshare_wiki(wiki=desk.wiki, user="ed")
    assert (await editor.list_wikis()).wikis == []


async def test_a_wiki_keeps_an_owner_and_its_name_passes_on(desk):
    me = desk.ctx.user_name
    with pytest.raises(ConflictError, match="needs an owner"):
        await desk.share_wiki(wiki=desk.wiki, user=me, role="editor")
    heir = await user(desk, "Heir", "owner")
    namesake = await heir.create_wiki(name="Notes")
    with pytest.raises(ConflictError, match="Rename"):
        await desk.unshare_wiki(wiki=desk.wiki, user=me)
    await heir.delete_wiki(wiki=namesake.wiki_id, confirm="Notes")
    link, token = await desk.create_invitation(wiki=desk.wiki), await desk.create_token(name="T", wiki=desk.wiki)

    await desk.unshare_wiki(wiki=desk.wiki, user=me)
    assert (await desk.create_wiki(name="Notes")).wiki_id != desk.wiki
    assert authenticate(desk.services, token.token) is None
    with pytest.raises(NotFoundError):
        sharing.read_offer(desk.services, code_of(link))


async def test_two_owners_who_leave_at_once_leave_one_behind(desk):
    other = await user(desk, "Other", "owner")
    leaving = [one.unshare_wiki(wiki=desk.wiki, user=one.ctx.user_name) for one in (desk, other)]
    outcomes = await asyncio.gather(*leaving, return_exceptions=True)
    assert sum(isinstance(outcome, ConflictError) for outcome in outcomes) == 1
    assert len(desk.rows(Member)) == 1


async def test_a_name_that_two_shared_wikis_have_is_not_guessed(desk):
    bo, other = await user(desk, "Bo", "editor"), await user(desk, "Other")
    await other.create_wiki(name="notes")
    await other.share_wiki(wiki="notes", user="Bo", role="editor")
    with pytest.raises(ConflictError, match=desk.wiki):
        await bo.add_transcript(wiki="Notes", messages=[{"role": "user", "content": "For whom?"}])
    await other.share_wiki(wiki="notes", user="Bo", role="owner")
    await other.share_wiki(wiki="notes", user="Other", role="reader")
    with pytest.raises(ConflictError):  # nor does being handed one of them settle it
        await bo.find_wiki(wiki="Notes")
    await bo.describe_wiki(wiki=(await other.find_wiki(wiki="notes")).wiki_id, name="Theirs")
    own = await bo.create_wiki(name="Notes")
    assert (await bo.find_wiki(wiki="Notes")).wiki_id == own.wiki_id


async def test_tokens_expire_and_go_with_their_wiki(desk):
    brief, bound = await desk.create_token(name="A", days=1), await desk.create_token(name="B", wiki="Notes")
    assert all(authenticate(desk.services, one.token) for one in (brief, bound))
    expire(desk, Token)
    await desk.delete_wiki(wiki=desk.wiki, confirm="Notes")
    assert not any(authenticate(desk.services, one.token) for one in (brief, bound))
    assert [one.name.split()[0] for one in (await desk.list_tokens()).tokens] == ["Command"]


async def test_a_token_for_one_wiki_can_not_share_even_that_one(desk):
    await user(desk, "Bo")
    limited = holder(desk.services, (await desk.create_token(name="One", wiki=desk.wiki)).token)
    await limited.create_page(wiki=desk.wiki, title="Allowed", content="Yes.")
    for refused in (
        limited.share_wiki(wiki=desk.wiki, user="Bo"),
        limited.create_invitation(wiki=desk.wiki, role="owner"),
        limited.create_token(name="Again", wiki=desk.wiki),
    ):
        with pytest.raises(ForbiddenError):
            await refused


async def test_a_token_that_only_adds_can_not_rewrite_a_transcript(desk):
    said = ["We ship the ledger on Friday.", "The vault is in Oslo.", "Bo keeps the keys."]
    await desk.file(*said, external_id="talk", title="Kept")
    adder = holder(desk.services, (await desk.create_token(name="Hook", access="add")).token)
    edited = [{"role": "user", "name": "Ana", "content": one} for one in (said[0], "The vault is in Rome.", said[2])]
    arrivals = [
        (await adder.add_transcript(wiki="Notes", messages=edited, external_id="talk", title="Lost")) for _ in range(2)
    ]
    assert [one.arrival for one in arrivals] == ["extended", "unchanged"]
    assert (arrivals[0].receipt.added, arrivals[0].receipt.pages) == (3, [])
    assert not any(message.retired for message in desk.rows(Message))
    batch = await adder.add_transcripts(wiki="Notes", conversations=[{"messages": edited, "external_id": "talk"}])
    assert batch.transcripts[0].title != "Kept"
    await desk.drain()
    assert "Oslo" in (await desk.page()).content
    assert (await desk.get_transcript(transcript_id=arrivals[0].transcript_id)).title == "Kept"


async def test_only_an_administrator_sees_what_other_peoples_wikis_cost(desk):
    await desk.file("The ledger is kept in Oslo.")
    assert desk.rows(Spending)[0].cost > 0
    stranger, reader = await user(desk, "Stranger"), await user(desk, "Reader", "reader")
    assert (await stranger.get_status()).spent_today == 0
    assert (await reader.get_status()).spent_today == (await desk.get_status()).spent_today > 0


async def test_an_invitation_admits_one_person_however_many_try_at_once(desk):
    code = code_of(await desk.create_invitation(wiki=desk.wiki, role="editor"))
    with pytest.raises(ConflictError):  # and a name that is taken does not spend it
        sharing.join(desk.services, code, desk.ctx.user_name, PASSWORD, "")

    def join(name):
        with contextlib.suppress(NotFoundError):
            return sharing.join(desk.services, code, name, PASSWORD, "")

    with ThreadPoolExecutor(3) as pool:
        assert sum(map(bool, pool.map(join, "ABC"))) == 1
    assert sorted(member.role for member in desk.rows(Member)) == ["editor", "owner"]
    assert len(desk.rows(User)) == 2


async def test_an_owners_link_shares_their_wiki_but_makes_no_account(desk):
    ana, bo = await user(desk, "Ana"), await user(desk, "Bo")
    wiki = (await ana.create_wiki(name="Plans")).wiki_id
    code = code_of(await ana.create_invitation(wiki=wiki))
    with pytest.raises(ForbiddenError):
        sharing.join(desk.services, code, "New", PASSWORD, "")
    sharing.accept(ana.ctx, code_of(await ana.create_invitation(wiki=wiki)))  # which does not demote her
    sharing.accept(bo.ctx, code)
    assert [(one.name, one.role) for one in (await bo.list_members(wiki=wiki)).members] == [
        ("Ana", "owner"),
        ("Bo", "reader"),
    ]


async def test_a_link_ends_when_withdrawn_expired_or_its_maker_is_disabled(desk):
    admin = holder(desk.services, (await desk.create_user(name="Admin", administrator=True)).token)
    expired = await desk.create_invitation()
    expire(desk, Invitation)
    withdrawn, orphaned = await admin.create_invitation(), await admin.create_invitation()
    await desk.revoke_invitation(invitation_id=withdrawn.invitation_id)
    assert [one.invitation_id for one in (await desk.list_invitations()).invitations] == [orphaned.invitation_id]
    await desk.update_user(user="Admin", disabled=True)
    for link in (expired, withdrawn, orphaned):
        with pytest.raises(NotFoundError):
            sharing.join(desk.services, code_of(link), "New", PASSWORD, "")


async def test_no_secret_is_stored(desk):
    await desk.set_password(password=PASSWORD)
    token, link = await desk.create_token(name="T"), await desk.create_invitation()
    with desk.services.database.engine.connect() as connection:
        stored = repr([connection.execute(table.select()).all() for table in SQLModel.metadata.tables.values()])
    assert hash_of(token.token) in stored
    assert not any(secret in stored for secret in (PASSWORD, token.token, code_of(link)))


async def test_a_second_node_gets_a_token_without_revoking_any(site, other_node):
    named = await site.desk.create_token(name="Laptop")
    assert ensure_owner(other_node.services).administrator
    tokens = [node.services.settings.token_file.read_text().strip() for node in (site, other_node)]
    other_node.services.settings.token_file.unlink()
    ensure_owner(other_node.services)
    assert [bool(authenticate(site.services, token)) for token in (named.token, *tokens)] == [True, True, False]
