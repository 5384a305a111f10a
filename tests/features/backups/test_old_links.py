"""Neither a restore nor its undoing revives a link that a removal or a new password has ended."""

import pytest

from tests.accounts.site import holder
from wikifold.accounts import tokens
from wikifold.base.errors import NotFoundError
from wikifold.features.backups.making import back_up
from wikifold.operations import sharing


@pytest.mark.parametrize("undoing_a_restore", [False, True])
async def test_links_stay_dead(desk, settings, put_back, undoing_a_restore):
    token = (await desk.create_user(name="Ana")).token
    await desk.share_wiki(wiki=desk.wiki, user="Ana")
    before_the_links = back_up(settings, None).path
    links = [
        await desk.create_invitation(wiki=desk.wiki),
        await desk.create_password_link(user="Ana"),
        await holder(desk.services, token).create_sign_in_link(),
    ]
    with_the_links = put_back(before_the_links).replaced_data if undoing_a_restore else back_up(settings, None).path
    await holder(desk.services, token).set_password(password="correct horse battery")
    await desk.unshare_wiki(wiki=desk.wiki, user="Ana")

    put_back(with_the_links)
    *invited, sign_in = [link.url.partition("code=")[2] for link in links]
    assert tokens.sign_in(desk.services, sign_in, "") is None
    for code in invited:
        with pytest.raises(NotFoundError):
            sharing.read_offer(desk.services, code)
