"""No link made before access was taken away gives it back."""

import pytest

from tests.accounts.site import holder
from wikifold.accounts import tokens
from wikifold.base.errors import NotFoundError
from wikifold.operations import sharing

pytestmark = pytest.mark.both_databases

PASSWORD = "correct horse battery"


@pytest.fixture
async def ana(desk):
    made = await desk.create_user(name="Ana")
    await desk.share_wiki(wiki=desk.wiki, user="Ana", role="editor")
    return holder(desk.services, made.token)


def code_of(link):
    return link.url.partition("code=")[2]


async def invite(desk, role):
    return code_of(await desk.create_invitation(wiki=desk.wiki, role=role))


def assert_dead(desk, code):
    with pytest.raises(NotFoundError):
        sharing.join(desk.services, code, "Another name", PASSWORD, "")


@pytest.mark.parametrize("role", ["reader", "editor", "owner"])
async def test_an_invitation_is_spent_whatever_role_its_taker_had(desk, ana, role):
    code = await invite(desk, role)
    sharing.accept(ana.ctx, code)
    assert_dead(desk, code)
    roles = {member.name: member.role for member in (await ana.list_members(wiki=desk.wiki)).members}
    assert roles["Ana"] == ("owner" if role == "owner" else "editor")


async def test_a_removed_member_cannot_rejoin_by_a_link_that_they_kept(desk, ana):
    kept = await invite(desk, "reader")
    elsewhere = await desk.create_invitation(wiki=(await desk.create_wiki(name="Other")).wiki_id)
    assert (await desk.unshare_wiki(wiki=desk.wiki, user="Ana")).invitations_withdrawn == 1
    with pytest.raises(NotFoundError):
        sharing.accept(ana.ctx, kept)
    assert_dead(desk, kept)
    assert sharing.read_offer(desk.services, code_of(elsewhere)).wiki_name == "Other"
    assert sharing.accept(ana.ctx, await invite(desk, "reader")) == desk.wiki


async def test_lowering_a_role_withdraws_only_the_links_to_a_higher_one(desk, ana):
    codes = {role: await invite(desk, role) for role in ("reader", "editor", "owner")}
    assert (await desk.share_wiki(wiki=desk.wiki, user="Ana", role="editor")).invitations_withdrawn == 0
    assert (await desk.share_wiki(wiki=desk.wiki, user="Ana", role="reader")).invitations_withdrawn == 2
    assert_dead(desk, codes["editor"])
    assert_dead(desk, codes["owner"])
    await ana.unshare_wiki(wiki=desk.wiki, user="Ana")  # leaving withdraws nobody's link
    assert sharing.read_offer(desk.services, codes["reader"]).role == "reader"


async def test_a_disabled_user_cannot_come_back_under_a_new_name(desk, ana):
    codes = [await invite(desk, "reader"), code_of(await desk.create_invitation())]
    codes.append(code_of(await desk.create_password_link(user="Ana")))
    await desk.update_user(user="Ana", disabled=True)
    for code in codes:
        assert_dead(desk, code)


@pytest.mark.parametrize("by_link", [False, True])
async def test_a_new_password_ends_older_password_links_and_sign_in_links(desk, ana, by_link):
    older, sign_in = code_of(await desk.create_password_link(user="Ana")), code_of(await ana.create_sign_in_link())
    if by_link:
        sharing.join(desk.services, code_of(await desk.create_password_link(user="Ana")), None, PASSWORD, "")
    else:
        await ana.set_password(password=PASSWORD)
    assert_dead(desk, older)
    assert tokens.sign_in(desk.services, sign_in, "") is None


async def test_a_sign_in_link_ends_with_the_token_that_made_it(desk, ana):
    leaked = await ana.create_token(name="Laptop")
    link = await holder(desk.services, leaked.token).create_sign_in_link()
    await ana.revoke_token(token_id=leaked.token_id)
    assert tokens.sign_in(desk.services, code_of(link), "") is None
