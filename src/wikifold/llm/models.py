"""The runner of every agent: how it calls its model, what that cost, and what an error means for the wiki.

This takes seconds to import, so import it where it is first needed, and in a thread.
"""

import asyncio
import pickle
import re
from collections.abc import AsyncIterable, Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, Generic, TypeVar
from urllib.parse import urlsplit

import pydantic_ai
from cachetools import LRUCache, cachedmethod
from pydantic_ai import Agent, ModelResponse, ModelRetry, ModelSettings, RunContext, UsageLimits, exceptions
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models import Model, ModelRequestContext, ModelRequestParameters, infer_model
from pydantic_ai.output import OutputContext
from pydantic_ai.usage import RunUsage

from wikifold.base.settings import Settings
from wikifold.base.text import shorten
from wikifold.llm.budgets import ASSUMED_PRICES, room_to_think
from wikifold.llm.holds import HoldError, ModelError, TooLongError, UnplannableError
from wikifold.wiki.receipts import Usage

pydantic_ai.BANNER_ENABLED = False

_MAX_REQUESTS = 8
_MAX_RETRIES = 2  # corrections and answers that don't fit the schema, together
_REQUEST_SECONDS = 600
_SILENT_SECONDS = 300  # hidden thinking can be silent for minutes
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
# Anthropic refuses a disabled or wrongly set up account with a plain 400, which only its words tell from a bad request.
_ACCOUNT_ERROR = re.compile(r"\b(?:organi[sz]ation|workspace|account|data retention)\b", re.IGNORECASE)

_Answer = TypeVar("_Answer")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class AgentRun(Generic[_Result]):
    results: list[_Result]  # what the review kept of each answer, first to last; never empty
    usage: Usage
    error: ModelError | None = None  # why a correction that was asked for never came


class AgentRunner(Generic[_Answer]):
    """An agent on the configured model. Making one raises HoldError if that model is not set up."""

    def __init__(
        self,
        settings: Settings,
        name: str,
        instructions: str,
        answer_type: type[_Answer],
        *,
        tools: Sequence[Callable[..., Any]] = (),
        corrections: int = 0,
        max_requests: int = _MAX_REQUESTS,
    ) -> None:
        self._model = load_model(settings.model)
        self._corrections, self._limits = corrections, UsageLimits(request_limit=max_requests)
        # Current models think unasked, some can't be told not to, and thinking counts against `max_tokens`.
        profile = self._model.profile
        thinks = profile.get("thinking_enabled_by_default") or profile.get("thinking_always_enabled")
        self._thinking_tokens = room_to_think(settings.context_tokens) if thinks else 0
        self.agent: Agent[Any, _Answer] = Agent(
            self._model,
            name=name,
            instructions=instructions,
            output_type=answer_type,
            tools=tools,
            retries=min(corrections + 1, _MAX_RETRIES),
        )

    async def run(
        self, prompt: str, review: Callable[[_Answer], tuple[_Result, str]], *, answer_tokens: int, deps: object = None
    ) -> AgentRun[_Result]:
        """Ask the model, and raise a ModelError with the usage if it gives no answer at all.

        `review` is called in a thread with each answer. It returns what to keep of it, and feedback if the model
        should correct it. `deps` is passed to the tools.
        """
        model_settings = ModelSettings(
            max_tokens=answer_tokens + self._thinking_tokens,
            max_retries=0,  # the wiki backs off as a whole, visibly
            request_timeout=_REQUEST_SECONDS,
            first_event_timeout=_SILENT_SECONDS,
            timeout=_SILENT_SECONDS,  # between any two reads, for a stream that stalls later on
            # Only the prompt and tools: a briefing is never sent twice, and writing it to the cache costs extra.
            cache={"messages": False},
        )
        reviewer, used, error = _ReviewAnswers(review, self._corrections), RunUsage(), None
        try:
            await self.agent.run(
                prompt,
                deps=deps,
                model_settings=model_settings,
                event_stream_handler=_read_stream,
                capabilities=[_RejectPartialAnswers(), reviewer],
                usage=used,
                usage_limits=self._limits,
            )
        except exceptions.AgentRunError as failure:
            error = _classify_error(failure)
        usage = _price_usage(self._model, used)
        if error:
            error.usage = usage
            if not reviewer.results:
                raise error
        return AgentRun(reviewer.results, usage, error)


def load_model(name: str) -> Model:
    try:
        model = infer_model(name)
    except (exceptions.UserError, ImportError, ValueError) as error:
        raise HoldError("model_not_set_up", f"The model {name} can't be used: {error} Then restart.") from None
    return _with_schema_cache(type(model))(model.model_name, provider=model.provider) if model.provider else model


class _SchemaCache(Model):
    """Pydantic AI adapts the same schemas to the provider six times a call, which is a third of its work."""

    @cached_property
    def _adapted(self) -> LRUCache[bytes, ModelRequestParameters]:
        return LRUCache(maxsize=8)

    @cachedmethod(lambda self: self._adapted, key=lambda _self, parameters: pickle.dumps(parameters))
    def customize_request_parameters(self, parameters: ModelRequestParameters) -> ModelRequestParameters:
        return super().customize_request_parameters(parameters)


@cache
def _with_schema_cache(model_class: type) -> Callable[..., Model]:
    """A subclass of a provider's model class. A wrapper would not do, since the model makes these calls to itself."""
    return type(model_class.__name__, (_SchemaCache, model_class), {})


@dataclass
class _ReviewAnswers(AbstractCapability[Any], Generic[_Answer, _Result]):
    """Reviews each answer of one run, and sends the feedback to the model while it has corrections left."""

    review: Callable[[_Answer], tuple[_Result, str]]
    corrections: int
    results: list[_Result] = field(default_factory=list)

    async def after_output_process(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: _Answer
    ) -> _Answer:
        result, feedback = await asyncio.to_thread(self.review, output)
        self.results.append(result)
        if feedback and len(self.results) <= self.corrections:
            raise ModelRetry(feedback)
        return output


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


def _price_usage(model: Model, used: RunUsage) -> Usage:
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


def _classify_error(error: exceptions.AgentRunError) -> ModelError:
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
        return HoldError(code, f"The provider {reason}. {detail}", retry_after=error.retry_after)
    if isinstance(error, exceptions.ContentFilterError):
        return UnplannableError("The model declined to read this conversation.")
    return UnplannableError("The model did not answer with a plan, even when asked again.")
