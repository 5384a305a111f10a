"""A form is checked by the signature of the operation that it calls."""

import pytest

from wikifold.base.errors import InvalidInputError
from wikifold.operations import dream, tokens, wikis
from wikifold.web.handling import submit


def test_a_field_that_the_operation_lacks_or_refuses_is_an_error(desk):
    with pytest.raises(InvalidInputError, match="descriptoin"):
        submit(desk.ctx, wikis.create_wiki, {"name": "Trips", "descriptoin": "Where we went"})
    with pytest.raises(InvalidInputError, match="days"):
        submit(desk.ctx, tokens.create_token, {"name": "Laptop", "days": "0"})


def test_a_blank_field_is_left_out_unless_blank_is_a_value(desk):
    assert submit(desk.ctx, tokens.create_token, {"name": "Laptop", "days": "", "wiki": "", "save": ""}).token
    zones = [submit(desk.ctx, dream.schedule_dream, {"zone": zone}, wiki=desk.wiki).zone for zone in ("Asia/Tokyo", "")]
    assert zones[0] == "Asia/Tokyo" != zones[1]


def test_a_form_cannot_replace_what_its_address_gives(desk):
    assert (
        submit(desk.ctx, wikis.describe_wiki, {"wiki": "Other", "name": "Trips"}, wiki=desk.wiki).wiki_id == desk.wiki
    )
