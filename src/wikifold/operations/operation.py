"""A function as the service offers it, over MCP and REST alike, with its logs, metrics and traces."""

import asyncio
import inspect
import logging
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeVar, get_type_hints

from opentelemetry.trace import SpanKind
from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from sqlalchemy import exc

from wikifold.base import telemetry
from wikifold.base.errors import InternalError, InvalidInputError, SetupError, WikifoldError
from wikifold.base.telemetry import describe_exception, log_context, log_event, log_exception, span
from wikifold.services.context import RequestContext

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 5

_Model = TypeVar("_Model", bound=BaseModel)
_Result = TypeVar("_Result")

_OMITTED_KEYS = ("title", "maxLength", "maxItems", "additionalProperties")


def validate(model: type[_Model], fields: Mapping[str, Any]) -> _Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InvalidInputError.of(error.errors()) from None


@cache
def argument_fields(function: Callable[..., Any]) -> dict[str, Any]:
    """The type and default of each of an operation's arguments."""
    types = get_type_hints(function, include_extras=True)
    _, *parameters = inspect.signature(function).parameters.values()
    return {p.name: (types[p.name], ... if p.default is p.empty else p.default) for p in parameters}


@cache
def arguments_model(function: Callable[..., Any], *without: str) -> type[BaseModel]:
    """A model of an operation's arguments, which refuses unknown ones: a misspelt option must not pass unnoticed."""
    fields = {name: field for name, field in argument_fields(function).items() if name not in without}
    return create_model(function.__name__.title().replace("_", ""), __config__=ConfigDict(extra="forbid"), **fields)


def call_validated(function: Callable[..., _Result], ctx: RequestContext, /, **arguments: Any) -> _Result:
    """Call an operation with arguments from outside, checked against its signature as they are over MCP and REST."""
    return function(ctx, **dict(validate(arguments_model(function), arguments)))


@contextmanager
def instrumented(operation: str, user_id: str) -> Iterator[None]:
    """Record an operation's span, metrics and log line."""
    started, result = time.perf_counter(), "cancelled"
    with span(operation, SpanKind.INTERNAL), log_context({"operation": operation, "user_id": user_id}):
        try:
            yield
            result = "ok"
        except Exception as error:
            result = error.code if isinstance(error, WikifoldError) else "internal"
            raise
        finally:
            seconds = time.perf_counter() - started
            telemetry.OPERATIONS.labels(operation, result).inc()
            telemetry.OPERATION_SECONDS.labels(operation).observe(seconds)
            log_event("operation", {"result": result, "seconds": round(seconds, 4)})


@dataclass(frozen=True)
class Operation:
    """A function that the service offers. Its signature gives the arguments, and its docstring the description."""

    function: Callable[..., Any]
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
    path: str
    # Every listed tool costs every agent tokens, so those for upkeep are listed only at `/mcp?tools=all`.
    tool: Literal["always", "upkeep", "never"] = "always"
    destructive: bool = False

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def read_only(self) -> bool:
        return self.method == "GET"

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @property
    def fields(self) -> dict[str, Any]:
        return argument_fields(self.function)

    @property
    def result(self) -> type[BaseModel]:
        result: type[BaseModel] = get_type_hints(self.function)["return"]
        return result

    def model(self, *without: str) -> type[BaseModel]:
        return arguments_model(self.function, *without)

    async def run(self, ctx: RequestContext, arguments: Mapping[str, Any]) -> BaseModel:
        with instrumented(self.name, ctx.user_id):
            try:
                if inspect.iscoroutinefunction(self.function):
                    result = await self.function(ctx, **arguments)
                else:
                    result = await asyncio.to_thread(self.function, ctx, **arguments)
            except WikifoldError:
                raise
            except Exception as error:
                raise report_unexpected(self.name, error) from None
        assert isinstance(result, BaseModel)
        return result


def report_unexpected(action: str, error: Exception) -> WikifoldError:
    """Log an unexpected exception, and return the error to show the caller."""
    log_exception(logger, f"{action} failed", error)
    if isinstance(error, exc.OperationalError | exc.TimeoutError | sqlite3.OperationalError):
        message = (
            f"The database can't be used just now ({describe_exception(error)}). Try again; if it lasts, see the log."
        )
        return SetupError(message, retry_after=_RETRY_SECONDS)
    if isinstance(error, OSError):
        message = (
            f"The disk can't be used just now ({describe_exception(error)}). `wikifold doctor` says whether it is full."
        )
        return SetupError(message, retry_after=_RETRY_SECONDS)
    return InternalError(f"Wikifold met an internal error ({describe_exception(error)}). Its log says more.")


# A JSON schema for an agent to read, in as few tokens as keep its meaning. The limits left out are still enforced.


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
