"""A JSON schema for an agent to read, in as few tokens as keep its meaning. The limits left out are still enforced."""

from typing import Any

from pydantic import BaseModel

_OMITTED_KEYS = ("title", "maxLength", "maxItems", "additionalProperties")


def compact_schema(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema()
    compact: dict[str, Any] = _compact(schema, schema.pop("$defs", {}))
    return compact


def _compact(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    if "$ref" in schema:
        # Inlined, because some hosts don't follow references.
        schema = definitions[schema["$ref"].rpartition("/")[2]] | {k: v for k, v in schema.items() if k != "$ref"}
    if "anyOf" in schema:
        # An argument that may be null may as well be left out.
        choices = [choice for choice in schema["anyOf"] if choice != {"type": "null"}]
        if len(choices) == 1:
            return _compact(choices[0] | {k: v for k, v in schema.items() if k != "anyOf"}, definitions)
    compact = {key: value for key, value in schema.items() if key not in _OMITTED_KEYS}
    if not compact.get("default", True):
        del compact["default"]
    if "required" in compact:
        compact["required"] = [name for name in compact["required"] if "default" not in compact["properties"][name]]
    if "properties" in compact:
        compact["properties"] = {name: _compact(inner, definitions) for name, inner in compact["properties"].items()}
    if "items" in compact:
        compact["items"] = _compact(compact["items"], definitions)
    if "anyOf" in compact:
        compact["anyOf"] = [_compact(choice, definitions) for choice in compact["anyOf"]]
    return compact
