"""How every agent calls its model, what that cost, and what an error means for the wiki."""

import re
from collections.abc import AsyncIterable
from typing import Any, TypeVar
from urllib.parse import urlsplit

import pydantic_ai
from pydantic_ai import Agent, ModelResponse, ModelSettings, RunContext, UsageLimits, exceptions
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models import Model, ModelRequestContext, infer_model
from pydantic_ai.usage import RunUsage

from wikifold.base.settings import Settings
from wikifold.base.text import shorten
from wikifold.llm.budgets import ASSUMED_PRICES, room_to_think
from wikifold.llm.holds import HoldError, TooLongError, UnplannableError
from wikifold.wiki.receipts import Usage

pydantic_ai.BANNER_ENABLED = False

_MAX_REQUESTS = 8
_REQUEST_SECONDS = 600
_SILENT_SECONDS = 300  # hidden thinking can be silent for minutes
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
# Anthropic refuses a disabled or wrongly set up account with a plain 400, which only its words tell from a bad request.
_ACCOUNT_ERROR = re.compile(r"\b(?:organi[sz]ation|workspace|account|data retention)\b", re.IGNORECASE)

_Deps = TypeVar("_Deps")
_Output = TypeVar("_Output")


def load_model(name: str) -> Model:
    try:
        return infer_model(name)
    except (exceptions.UserError, ImportError, ValueError) as error:
        raise HoldError("model_not_set_up", f"The model {name} can't be used: {error} Then restart.") from None


async def run_agent(
    agent: Agent[_Deps, _Output],
    prompt: str,
    deps: _Deps,
    *,
    settings: Settings,
    answer_tokens: int,
    used: RunUsage,
    max_requests: int = _MAX_REQUESTS,
) -> _Output:
    """Run an agent with our limits and timeouts. `used` is counted up as it goes, so that it outlives a failure."""
    assert isinstance(agent.model, Model)
    profile = agent.model.profile
    # Current models think unasked, some can't be told not to, and thinking counts against `max_tokens`.
    thinks = profile.get("thinking_enabled_by_default") or profile.get("thinking_always_enabled")
    model_settings = ModelSettings(
        max_tokens=answer_tokens + (room_to_think(settings.context_tokens) if thinks else 0),
        max_retries=0,  # the wiki backs off as a whole, visibly
        request_timeout=_REQUEST_SECONDS,
        first_event_timeout=_SILENT_SECONDS,
        timeout=_SILENT_SECONDS,  # between any two reads, for a stream that stalls later on
        # Only the prompt and tools: a briefing is never sent twice, and writing it to the cache costs extra.
        cache={"messages": False},
    )
    result = await agent.run(
        prompt,
        deps=deps,
        model_settings=model_settings,
        event_stream_handler=_read_stream,
        capabilities=[_RejectPartialAnswers()],
        usage=used,
        usage_limits=UsageLimits(request_limit=max_requests),
    )
    return result.output


async def _read_stream(_: RunContext[Any], events: AsyncIterable[object]) -> None:
    """Consume events so that the agent streams: only then can a silent provider be told from a long answer."""
    async for _event in events:
        pass


class _RejectPartialAnswers(AbstractCapability[Any]):
    """Fails on a refusal or a broken stream, whose partial answer would otherwise be sent back for correction."""

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        if response.finish_reason != "content_filter" and response.state != "incomplete":
            return response
        ctx.usage.requests += 1  # its tokens have been counted, but a request is only once it is accepted
        if response.state == "incomplete":
            raise exceptions.ModelConnectionError(response.model_name or "", "Its answer broke off.")
        raise exceptions.ContentFilterError("The model declined.")


def usage_of(model: Model, used: RunUsage) -> Usage:
    cost = float(used.cost or 0)
    if not cost and urlsplit(model.base_url or "").hostname not in _LOOPBACK:
        cost = used.input_tokens * ASSUMED_PRICES[0] + used.output_tokens * ASSUMED_PRICES[1]
    return Usage(
        calls=used.requests,
        input_tokens=used.input_tokens,
        cached_tokens=used.cache_read_tokens,
        output_tokens=used.output_tokens,
        cost=cost,
    )


_NO_SCHEMA = "The model can't return a typed plan. Choose another with WIKIFOLD_MODEL and restart."
_HOLDS_BY_ERROR: list[tuple[type[Exception] | tuple[type[Exception], ...], str, str]] = [
    (exceptions.ModelAuthenticationError, "key_refused", "The provider refused the API key. Fix it and restart."),
    (exceptions.ModelQuotaExceededError, "no_credit", "The provider account is out of credit."),
    (
        exceptions.ModelNotFoundError,
        "unknown_model",
        "The provider has no such model. Fix WIKIFOLD_MODEL and restart.",
    ),
    ((exceptions.ModelSchemaTooComplexError, exceptions.ModelFeatureUnsupportedError), "schema_refused", _NO_SCHEMA),
]


def classify_error(error: exceptions.AgentRunError) -> Exception:
    """Turn a model's error into ours: wait, pause until it is fixed, take less at once, or fail this transcript."""
    detail = f"({shorten(str(error), 300)})"
    if isinstance(error, exceptions.ModelContextWindowExceededError):
        return TooLongError(
            "The briefing overflows the model. Set WIKIFOLD_CONTEXT_TOKENS to its size.", in_answer=False
        )
    if isinstance(error, exceptions.OutputTokenLimitExceeded):
        return TooLongError("The model's answer was cut off at its length limit.", in_answer=True)
    if isinstance(error, exceptions.ModelRequestTimeout) and error.setting == "request_timeout":
        # It was answering all along, so asking the same again would take as long again.
        return TooLongError("The model was still writing after ten minutes.", in_answer=True)
    for error_types, code, reason in _HOLDS_BY_ERROR:
        if isinstance(error, error_types):
            return HoldError(code, f"{reason} {detail}")
    if isinstance(error, exceptions.ModelRequestRejectedError):
        if "schema" in str(error).lower():
            return HoldError("schema_refused", f"{_NO_SCHEMA} {detail}")
        if _ACCOUNT_ERROR.search(str(error)):
            return HoldError("key_refused", f"The provider refuses this account's requests. {detail}")
        return UnplannableError(f"The provider rejected the request. {detail}")
    if isinstance(error, exceptions.ModelAPIError):
        limited = isinstance(error, exceptions.ModelRateLimitError)
        code, reason = ("rate_limited", "is limiting our rate") if limited else ("provider_down", "is not answering")
        return HoldError(code, f"The provider {reason}. {detail}", transient=True, retry_after=error.retry_after)
    if isinstance(error, exceptions.ContentFilterError):
        return UnplannableError("The model declined to read this conversation.")
    return UnplannableError("The model did not answer with a plan, even when asked again.")
