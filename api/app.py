"""The FastAPI application."""

from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import Route

from wikifold.api import rest
from wikifold.api.guard import Guard, error_response_for, json_error
from wikifold.api.mcp_base import VERSION
from wikifold.api.mcp_server import McpEndpoint
from wikifold.api.monitoring import Monitoring
from wikifold.api.oauth import oauth_routes
from wikifold.api.rest import rest_router
from wikifold.base.errors import InvalidInputError, NotFoundError, WikifoldError
from wikifold.base.urls import MCP_PATH, OPENAPI_PATH
from wikifold.services.context import Services


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document


def create_app(services: Services, bound_to: str, web: APIRouter) -> FastAPI:
    mcp = McpEndpoint()
    app = _App(
        title="Wikifold",
        version=VERSION,
        openapi_url=OPENAPI_PATH,
        # FastAPI's viewers load their scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # its own spans hold addresses and queries
        lifespan=lambda _: mcp.running(),
    )
    app.state.services = services
    app.router.routes.append(Route(MCP_PATH, mcp))  # a mount would answer with a redirect
    app.router.routes += oauth_routes(services)
    app.include_router(rest_router())
    app.include_router(rest.router)
    app.include_router(web, include_in_schema=False)
    app.add_middleware(Guard, services=services, bound_to=bound_to)
    app.add_middleware(Monitoring, services=services)  # the last added is outermost

    @app.get("/healthz")
    async def health() -> dict[str, Any]:
        """Answers once transcripts can be added, which needs neither Temporal nor a model. Needs no token."""
        return {
            "status": "ok",
            "version": VERSION,
            "librarian": services.settings.model,
            "temporal": services.temporal.state,
            "search": services.search.health(),
        }

    @app.exception_handler(WikifoldError)
    async def handle_wikifold_error(request: Request, error: WikifoldError) -> Response:
        return error_response_for(error, request)

    @app.exception_handler(HTTPException)
    async def handle_http_error(request: Request, exception: HTTPException) -> Response:
        """Answer the errors that the framework raises before any route of ours is reached."""
        missing = exception.status_code == 404
        error = NotFoundError("There is nothing at this address.") if missing else InvalidInputError(exception.detail)
        error.status, error.headers = exception.status_code, dict(exception.headers or {})
        return error_response_for(error, request)

    @app.exception_handler(RequestValidationError)
    async def handle_validation_error(_: Request, error: RequestValidationError) -> Response:
        errors = error.errors()
        if errors[0]["type"] == "json_invalid":
            position, problem = errors[0]["loc"][-1], errors[0]["ctx"]["error"]
            return json_error(InvalidInputError(f"The body is not valid JSON, at character {position}: {problem}."))
        return json_error(
            InvalidInputError.of([{**detail, "loc": detail["loc"][1:] or detail["loc"]} for detail in errors])
        )

    return app
