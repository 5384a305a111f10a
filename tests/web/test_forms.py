"""A form is checked by the signature of the operation that it calls."""

import ast
import inspect
import re
import sys
from operator import attrgetter

import pytest

from wikifold.base.errors import InvalidInputError
from wikifold.operations import dream, users, wikis
from wikifold.operations.operation import argument_fields
from wikifold.web.handling import submit
from wikifold.web.routes import router
from wikifold.web.views import drafts

OPERATION_AT = {"submit": 1, "_submit": 1, "call_validated": 0}  # its place among the call's arguments


def calls_in(code):
    """The arguments of each operation that a module or function submits to, and those of them that it gives itself."""
    for node in ast.walk(ast.parse(inspect.getsource(code))):
        if isinstance(node, ast.Call) and (place := OPERATION_AT.get(ast.unparse(node.func))) is not None:
            name = node.args[place]
            if not isinstance(name, ast.Constant) and ast.unparse(name) != "operation":  # a wrapper's own
                operation = attrgetter(ast.unparse(name))(inspect.getmodule(code))
                yield argument_fields(operation).keys(), {keyword.arg for keyword in node.keywords} - {None, "then"}


def test_handlers_give_only_arguments_that_their_operations_take():
    modules = {sys.modules[route.endpoint.__module__] for route in router.routes} | {drafts}
    calls = [call for module in modules for call in calls_in(module)]
    assert len(calls) > 15
    assert not [name for arguments, given in calls for name in given - arguments]


def test_the_fields_of_forms_are_their_operations_arguments(site, user):
    with site.http() as http:
        wiki = "/wikis/" + http.post("/api/v1/wikis", json={"name": "Forms"}).json()["wiki_id"]
        http.put(f"/api/v1{wiki}/members/{user.id}", json={}).raise_for_status()
        http.post(f"/api/v1{wiki}/entities", json={"name": "Ana"}).raise_for_status()
        screens = ["/", "/settings", "/settings/people", f"/settings/people/{user.id}"]
        screens += [f"{wiki}/{screen}" for screen in ("entities", "review", "sharing", "forget")]
        html = "".join(http.get(screen).raise_for_status().text for screen in screens)
    checked = set()
    for action, form in re.findall(r'(?s)<form[^>]* method="post" action="([^"?]*)(.*?)</form>', html):
        route = next(route for route in router.routes if "POST" in route.methods and route.path_regex.match(action))
        for arguments, _ in calls_in(route.endpoint):
            assert set(re.findall(r' name="(\w+)"', form)) <= arguments, route.path
            checked.add(route.path)
    assert len(checked) > 12


def test_a_value_that_the_operation_refuses_is_an_error(desk):
    with pytest.raises(InvalidInputError, match="days"):
        submit(desk.ctx, users.create_token, {"name": "Laptop", "days": "0"})


def test_a_blank_field_is_left_out_unless_blank_is_a_value(desk):
    assert submit(desk.ctx, users.create_token, {"name": "Laptop", "days": "", "wiki": "", "save": "Save"}).token
    zones = [submit(desk.ctx, dream.schedule_dream, {"zone": zone}, wiki=desk.wiki).zone for zone in ("Asia/Tokyo", "")]
    assert zones[0] == "Asia/Tokyo" != zones[1]


def test_a_form_cannot_replace_what_its_address_gives(desk):
    assert (
        submit(desk.ctx, wikis.describe_wiki, {"wiki": "Other", "name": "Trips"}, wiki=desk.wiki).wiki_id == desk.wiki
    )
