"""The FastAPI application."""

from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import Route

from wikifold.api import uploads
from wikifold.api.guard import Guard, refuse
from wikifold.api.identity import VERSION
from wikifold.api.mcp_server import McpEndpoint
from wikifold.api.monitoring import Monitoring
from wikifold.api.oauth import oauth_routes
from wikifold.api.refusals import refusal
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
    app.include_router(uploads.router)
    app.include_router(uploads.router)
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
    async def pass_on_refusal(request: Request, error: WikifoldError) -> Response:
        return refuse(error, request)

    @app.exception_handler(HTTPException)
    async def refuse_address(request: Request, fault: HTTPException) -> Response:
        """What the framework refuses before any route of ours is reached."""
        missing = fault.status_code == 404
        error = NotFoundError("There is nothing at this address.") if missing else InvalidInputError(fault.detail)
        error.status, error.headers = fault.status_code, dict(fault.headers or {})
        return refuse(error, request)

    @app.exception_handler(RequestValidationError)
    async def refuse_arguments(_: Request, error: RequestValidationError) -> Response:
        faults = error.errors()
        if faults[0]["type"] == "json_invalid":
            place, problem = faults[0]["loc"][-1], faults[0]["ctx"]["error"]
            return refusal(InvalidInputError(f"The body is not valid JSON, at character {place}: {problem}."))
        return refusal(InvalidInputError.of([{**fault, "loc": fault["loc"][1:] or fault["loc"]} for fault in faults]))

    return app
