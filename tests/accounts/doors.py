"""Every way into the service, found by asking the application, and arguments for each made up from its schema."""

import io
import re
import zipfile
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from fastapi.openapi.utils import get_openapi
from fastapi.routing import iter_route_contexts

from tests.accounts.site import rpc
from wikifold.api.mcp_tools import Tools
from wikifold.base.errors import WikifoldError
from wikifold.web.routes import router as web

# For arguments that their type alone does not make valid. A web form is sent all that are text.
EXAMPLES = {
    "messages": [{"role": "user", "content": "Mine now."}],
    "conversations": [{"messages": [{"role": "user", "content": "Mine now."}]}],
    "name": "Mine",
    "title": "Mine",
    "content": "Ana: Mine now.\nBo: So it is.",
    "text": "Mine",
    "base_revision": "1",
    "query": "kept",
    "q": "kept",
    "question": "kept",
    "words": "kept",
    "find": "kept",
    "task": "kept",
    "user": "Editor",
    "password": "a long enough password",
    "plan": {},
    "entity": "Ledger",
    "into": "Vault",
    "wait": 0,
}
_FORM = {name: value for name, value in EXAMPLES.items() if isinstance(value, str)} | {"at": "03:00", "zone": "UTC"}
_BY_TYPE = {"string": "Mine", "integer": 1, "number": 1, "boolean": False, "array": [], "object": {}}
_documents = []  # OpenAPI, of REST and of the web view: slow to make, and the same for every test


@dataclass(frozen=True)
class Reply:
    status: int
    text: str


@dataclass(frozen=True)
class Door:
    kind: str  # rest, web, tool, resource or prompt
    name: str  # the operation's, or for the web view its method and path
    reads: bool
    parameters: dict[str, dict]  # each with its schema
    required: set[str]
    knock: Callable[..., Awaitable[Reply]]  # takes a client and the arguments

    @property
    def subjects(self):
        """The parameters that name something which belongs to someone."""
        return {name for name in self.parameters if name == "wiki" or (name.endswith("_id") and name != "external_id")}

    def arguments(self, ids):
        given = {
            name: _example(name, self.parameters[name]) for name in self.required | (EXAMPLES.keys() & self.parameters)
        }
        return given | ids


def routes(app):
    """A route that no schema describes is still found, with the parameters of its path."""
    if not _documents:
        _documents.extend([app.openapi(), get_openapi(title="Web", version="1", routes=web.routes)])
    for route in iter_route_contexts(app.routes):
        path = route.path_format
        for method in sorted((route.methods or {"GET", "POST", "DELETE"}) - {"HEAD"}):
            document = _documents[not path.startswith("/api/")]
            spec = document["paths"].get(path, {}).get(method.lower(), {})
            yield _route(method, path, spec, document.get("components", {}).get("schemas", {}))


def _route(method, path, spec, schemas):
    in_path = set(re.findall(r"{(\w+)}", path))
    declared = spec.get("parameters", [])
    parameters = {name: {} for name in in_path} | {one["name"]: _resolved(one["schema"], schemas) for one in declared}
    required = in_path | {one["name"] for one in declared if one.get("required")}
    content = spec.get("requestBody", {}).get("content", {})
    body = _resolved(content.get("application/json", {}).get("schema", {}), schemas)
    in_body = {name: _resolved(schema, schemas) for name, schema in body.get("properties", {}).items()}
    is_rest = path.startswith("/api/")

    async def knock(client, arguments):
        address = path.format(**{name: quote(str(arguments[name]), safe="") for name in in_path})
        options = {"params": {name: value for name, value in arguments.items() if name not in {*in_path, *in_body}}}
        if path.endswith("uploads"):
            options["files"] = {"file": ("talk.zip", _zipped({"Talk.md": EXAMPLES["content"]}))}
        elif is_rest and method not in ("GET", "DELETE"):
            options["json"] = {name: value for name, value in arguments.items() if name in in_body}
        elif method == "POST":
            options["data"] = _FORM
        response = await client.request(method, address, **options)
        return Reply(response.status_code, _text_of(response) + response.headers.get("location", ""))

    name = spec["operationId"] if is_rest and spec else f"{method} {path}"
    required |= set(body.get("required", ()))
    return Door("rest" if is_rest else "web", name, method == "GET", parameters | in_body, required, knock)


async def mcp_doors(client, monkeypatch):
    """MCP gives a refusal no status, so that is noted as it passes."""
    statuses, run = [], Tools.run

    async def noting(*arguments):
        try:
            return await run(*arguments)
        except WikifoldError as error:
            statuses.append(error.status)
            raise

    async def knock(method, params, client, arguments):
        statuses.clear()
        response = await rpc(client, method, **params(arguments))
        return Reply(statuses[-1] if statuses else response.status_code, response.text)

    async def listed(method, field):
        return (await rpc(client, method)).json()["result"][field]

    def door(kind, name, reads, parameters, required, method, params):
        return Door(kind, name, reads, parameters, set(required), partial(knock, method, params))

    monkeypatch.setattr(Tools, "run", noting)
    doors = []
    for tool in await listed("tools/list", "tools"):
        name, schema, reads = tool["name"], tool["inputSchema"], tool["annotations"]["readOnlyHint"]
        params = partial(lambda name, given: {"name": name, "arguments": given}, name)
        doors.append(door("tool", name, reads, schema["properties"], schema.get("required", ()), "tools/call", params))
    for template in await listed("resources/templates/list", "resourceTemplates"):
        uri = template["uriTemplate"]
        names = {name: {} for name in re.findall(r"{(\w+)}", uri)}
        params = partial(lambda uri, given: {"uri": uri.format(**given)}, uri)
        doors.append(door("resource", uri, True, names, names, "resources/read", params))
    for prompt in await listed("prompts/list", "prompts"):
        params = partial(lambda name, given: {"name": name, "arguments": given}, prompt["name"])
        names = {argument["name"]: {} for argument in prompt["arguments"]}
        doors.append(door("prompt", prompt["name"], True, names, names, "prompts/get", params))
    completing = {"ref": {"type": "ref/prompt", "name": "wiki"}, "argument": {"name": "wiki", "value": ""}}
    doors.append(door("resource", "completion/complete", True, {}, (), "completion/complete", lambda _: completing))
    doors.append(door("resource", "resources/list", True, {}, (), "resources/list", lambda _: {}))
    return doors


def _zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return data.getvalue()


def _text_of(response):
    if response.headers.get("content-type") != "application/zip":
        return response.text
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        return "\n".join(archive.read(name).decode(errors="replace") for name in archive.namelist())


def _resolved(schema, schemas):
    schema = schema.get("anyOf", [schema])[0]
    return schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _example(name, schema):
    if name in EXAMPLES:
        return EXAMPLES[name]
    return schema["enum"][0] if "enum" in schema else _BY_TYPE[schema.get("type", "string")]
