"""A core function as the service offers it, over MCP and REST alike."""

import asyncio
import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_type_hints

from pydantic import BaseModel, ConfigDict, create_model

from wikifold.api.refusals import unexpected
from wikifold.core import Call
from wikifold.errors import WikifoldError
from wikifold.observing.operations import watched


@dataclass(frozen=True)
class Operation:
    """A core function. Its signature gives the arguments, and its docstring the description."""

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

    @cached_property
    def fields(self) -> dict[str, Any]:
        """Each argument's type and default."""
        types = get_type_hints(self.function, include_extras=True)
        _, *parameters = inspect.signature(self.function).parameters.values()
        return {p.name: (types[p.name], ... if p.default is p.empty else p.default) for p in parameters}

    @property
    def result(self) -> type[BaseModel]:
        result: type[BaseModel] = get_type_hints(self.function)["return"]
        return result

    def model(self, *, without: Collection[str] = ()) -> type[BaseModel]:
        """A model of the arguments, which refuses unknown ones: a misspelt option must not pass unnoticed."""
        fields = {name: field for name, field in self.fields.items() if name not in without}
        return create_model(self.name.title().replace("_", ""), __config__=ConfigDict(extra="forbid"), **fields)

    async def run(self, call: Call, arguments: Mapping[str, Any]) -> BaseModel:
        with watched(self.name, call.user_id):
            try:
                if inspect.iscoroutinefunction(self.function):
                    result = await self.function(call, **arguments)
                else:
                    result = await asyncio.to_thread(self.function, call, **arguments)
            except WikifoldError:
                raise
            except Exception as fault:
                raise unexpected(self.name, fault) from None
        assert isinstance(result, BaseModel)
        return result
