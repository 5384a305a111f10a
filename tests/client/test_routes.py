"""The client's routes are the service's, and every call by name fits them, whether or not another test makes it."""

import ast
import inspect
import textwrap

import click
import httpx2
import pytest

from scripts import reference
from wikifold.base.settings import Settings
from wikifold.cli.main import wikifold
from wikifold.client.rest import ROUTES, ServiceClient, build_request
from wikifold.operations.catalogue import OPERATIONS

CALLING = {"call", "call_in_parts", "upload", "download", "_get"}
REQUIRED = {
    operation.name: {name for name, (_, default) in operation.fields.items() if default is ...}
    for operation in OPERATIONS
}


def calls_in(source):
    """Each call's operation, its keywords, and the names of the mappings that it unpacks."""
    for node in ast.walk(ast.parse(source)):
        if not (isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in CALLING):
            continue
        if names := [argument.value for argument in node.args if isinstance(argument, ast.Constant)]:
            unpacked = {ast.unparse(keyword.value) for keyword in node.keywords if not keyword.arg}
            yield names[0], {keyword.arg for keyword in node.keywords if keyword.arg}, unpacked


def faults(operation, given, *, complete):
    if operation not in ROUTES:
        return [f"there is no {operation}"]
    unknown = [f"{operation} takes no {name}" for name in given - ROUTES[operation]["arguments"].keys()]
    return unknown + [f"{operation} needs {name}" for name in REQUIRED.get(operation, set()) - given if complete]


def faults_in_command(command):
    """A command's `**arguments` are those of its options that its function doesn't name."""
    signature = inspect.getfullargspec(inspect.unwrap(command.callback))
    passed_on = {parameter.name for parameter in command.params if parameter.expose_value} - {*signature.args}
    source = textwrap.dedent(inspect.getsource(command.callback))
    for operation, keywords, unpacked in calls_in(source):
        given = keywords | passed_on if signature.varkw in unpacked else keywords
        yield from faults(operation, given, complete=unpacked <= {signature.varkw})


def commands_under(command):
    yield command
    for child in getattr(command, "commands", {}).values():
        yield from commands_under(child)


def test_the_routes_are_current():
    assert reference.ROUTES.read_text(encoding="utf-8") == reference.routes_table(), "run scripts/reference.py"


def test_every_call_names_an_operation_and_its_arguments():
    files = [
        path for package in ("cli", "client") for path in (reference.ROOT / "src/wikifold" / package).rglob("*.py")
    ]
    calls = [call for path in files for call in calls_in(path.read_text(encoding="utf-8"))]
    assert len(calls) > 80
    assert not [fault for operation, keywords, _ in calls for fault in faults(operation, keywords, complete=False)]


def test_every_command_passes_on_what_its_operation_takes():
    assert not [f"{one.name}: {fault}" for one in commands_under(wikifold) for fault in faults_in_command(one)]


def test_made_up_names_are_caught():
    @click.command()
    @click.option("--page")
    def misspelt(**arguments):
        ServiceClient().call("get_page", **arguments)
        ServiceClient().call("get_pages")

    assert list(faults_in_command(misspelt)) == [
        "get_page takes no page",
        "get_page needs page_id",
        "there is no get_pages",
    ]
    with pytest.raises(TypeError, match="list_wikis does not take cursr"):
        build_request("list_wikis", {"cursr": None})


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("Café notes", ["/api/v1/wikis/Café notes/lint"]),
        ("a/b", ["/api/v1/wiki", "/api/v1/wikis/abcdefgh22/lint"]),
        ("..", ["/api/v1/wiki", "/api/v1/wikis/abcdefgh22/lint"]),
    ],
)
def test_a_wiki_is_looked_up_only_if_its_name_does_not_fit_in_a_path(name, paths, monkeypatch):
    asked = []

    def answer(request):
        asked.append(request.url.path)
        return httpx2.Response(200, json={"wiki_id": "abcdefgh22"})

    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    monkeypatch.setattr(httpx2, "Client", lambda **_: http)
    ServiceClient(Settings(url="http://127.0.0.1:1", token="any")).call("lint_wiki", wiki=name)
    assert asked == paths
