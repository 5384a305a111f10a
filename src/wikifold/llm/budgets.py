"""How many tokens each part of a briefing may take, and what filing some transcripts would cost."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from wikifold.base.settings import uses_model

# A model with this much context gets the full briefing; with less, every part shrinks in proportion.
_ROOMY_CONTEXT = 32_000
# What the prompt and the plan's schema take of any context.
FIXED_TOKENS = 4_000
MAX_HALVINGS = 4
_THINKING_TOKENS = 16_000

# Dollars per token in and out for a model of unknown price, so that the daily cap and the estimate still hold.
ASSUMED_PRICES = (2e-6, 10e-6)

# A plan's length is up to the model. This allows for a statement, with its quote, per 150 tokens of conversation.
_PLAN_TOKENS = 150
_PLAN_TOKENS_PER_TOKEN = 0.4
# How long it thinks is also up to the model, and is billed as output. This is a guess, not a measurement.
_USUAL_THINKING_TOKENS = 1_000
# Our tokens are of four characters. Claude's tokenizer has made about 30% more of a text since Sonnet 5.
_BILLED_PER_TOKEN = 1.3


def room_to_think(context_tokens: int) -> int:
    """Tokens for thinking, on top of the answer's, out of what a full briefing and its answer leave over."""
    return min(max(context_tokens - _ROOMY_CONTEXT, 0), _THINKING_TOKENS)


@dataclass(frozen=True)
class Budget:
    window: int
    page_list: int
    statements: int  # for an ordinary transcript
    output: int
    for_reading: bool = True  # by a model, which pays for every line and can close tasks

    @classmethod
    def for_model(cls, context_tokens: int = _ROOMY_CONTEXT, halvings: int = 0) -> "Budget":
        scale = min(max((context_tokens - FIXED_TOKENS) / (_ROOMY_CONTEXT - FIXED_TOKENS), 0.05), 1)
        part = scale / 2**halvings
        return cls(
            window=max(int(6_000 * part), 100),
            page_list=int(700 * part),
            statements=int(2_800 * part),
            output=int(12_000 * scale),
        )


@dataclass(frozen=True)
class Estimate:
    model: str
    calls: int
    cost: float

    def __str__(self) -> str:
        if not uses_model(self.model):
            return "Filing is free with the local librarian."
        return f"Filing should cost roughly ${self.cost:,.2f}, in about {self.calls:,} calls to {self.model}."


def estimate(model: str, transcript_tokens: Iterable[int]) -> Estimate:
    """Estimate the cost of filing, on the high side: every briefing is assumed to be full, and none shared."""
    if not uses_model(model):
        return Estimate(model, 0, 0)
    from genai_prices import Usage, calc_price  # slow to import, and a start doesn't need it

    budget = Budget.for_model()
    sizes = list(transcript_tokens)
    calls = sum(math.ceil(tokens / budget.window) for tokens in sizes)
    briefing = budget.page_list + budget.statements
    briefed_tokens = calls * briefing + sum(sizes) * 4 // 3  # a longer conversation is shown more statements
    plan_tokens = calls * _PLAN_TOKENS + sum(sizes) * _PLAN_TOKENS_PER_TOKEN
    uncached = int(briefed_tokens * _BILLED_PER_TOKEN)
    output = int(plan_tokens * _BILLED_PER_TOKEN) + calls * _USUAL_THINKING_TOKENS
    provider, _, name = model.partition(":")
    # Priced as one average call, since some models charge more for a long one.
    divisor = max(calls, 1)
    average_call = Usage(
        input_tokens=uncached // divisor + FIXED_TOKENS, cache_read_tokens=FIXED_TOKENS, output_tokens=output // divisor
    )
    try:
        cost = calls * float(calc_price(average_call, name, provider_id=provider.partition("-")[0]).total_price)
    except LookupError:
        cost = 0 if provider == "ollama" else uncached * ASSUMED_PRICES[0] + output * ASSUMED_PRICES[1]
    return Estimate(model, calls, cost)
