"""The operations as REST routes. Arguments outside the path come from the query when reading, else from the body."""

import inspect
import re
from functools import cache
from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, Query, Request, Response
from pydantic import BaseModel

from wikifold.base.urls import PREFIX
from wikifold.operations.catalogue import OPERATIONS
from wikifold.operations.operation import Operation

SECURED: dict[str, Any] = {"security": [{"token": []}]}


class Problem(BaseModel):
    code: str
    detail: str


def new_router() -> APIRouter:
    return APIRouter(prefix=PREFIX, responses={"4XX": {"model": Problem}})


@cache
def rest_router() -> APIRouter:
    router = new_router()
    for operation in OPERATIONS:
        router.add_api_route(
            operation.path,
            _endpoint(operation),
            methods=[operation.method],
            operation_id=operation.name,
            summary=operation.name,
            description=operation.description,
            response_model=operation.result,
            openapi_extra=SECURED,
        )
    return router


def _endpoint(operation: Operation) -> Any:
    async def endpoint(request: Request, arguments: BaseModel | None = None, **from_path: str) -> Response:
        result = await operation.run(request.state.ctx, from_path | dict(arguments or {}))
        return Response(result.model_dump_json(), media_type="application/json")

    def parameter(name: str, annotation: Any, default: Any = inspect.Parameter.empty) -> inspect.Parameter:
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)

    # FastAPI reads a route's arguments off its signature.
    in_path = re.findall(r"{(\w+)}", operation.path)
    model = operation.model(*in_path)
    parameters = [parameter("request", Request)]
    parameters += [parameter(name, Annotated[operation.fields[name][0], Path()]) for name in in_path]
    if operation.method in ("GET", "DELETE"):
        parameters.append(parameter("arguments", Annotated[model, Query()]))
    elif any(field.is_required() for field in model.model_fields.values()):
        parameters.append(parameter("arguments", Annotated[model, Body()]))
    else:
        parameters.append(parameter("arguments", Annotated[model | None, Body()], None))
    endpoint.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return endpoint
