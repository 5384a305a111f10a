"""What a model would cost to file some transcripts, before any of them is sent."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from wikifold.librarian.briefing.budgets import FIXED_TOKENS, Budget
from wikifold.settings import LOCAL

# Dollars per token in and out for a model of unknown price, so that the daily cap and the estimate still hold.
ASSUMED_PRICES = (2e-6, 10e-6)

# A plan's length is up to the model. This allows for a statement, with its quote, per 150 tokens of talk.
_PLAN_TOKENS = 150
_PLAN_TOKENS_PER_TOKEN = 0.4
# So is how long it thinks, which is billed as output. This is a guess, not a measurement.
_THINKING_TOKENS = 1_000
# Our tokens are of four characters. Claude's tokenizer has made about 30% more of a text since Sonnet 5.
_BILLED_PER_TOKEN = 1.3


@dataclass(frozen=True)
class Estimate:
    model: str
    calls: int
    cost: float

    def __str__(self) -> str:
        if self.model == LOCAL:
            return "Filing is free with the local librarian."
        return f"Filing should cost roughly ${self.cost:,.2f}, in about {self.calls:,} calls to {self.model}."


def estimate(model: str, transcript_tokens: Iterable[int]) -> Estimate:
    """On the high side: every briefing is taken to be full, and no two transcripts to share one."""
    if model == LOCAL:
        return Estimate(model, 0, 0)
    from genai_prices import Usage, calc_price  # slow to import, and a start doesn't need it

    budget = Budget.for_model()
    sizes = list(transcript_tokens)
    calls = sum(math.ceil(tokens / budget.window) for tokens in sizes)
    briefing = budget.page_list + budget.statements
    shown = calls * briefing + sum(sizes) * 4 // 3  # a longer talk is shown more statements
    planned = calls * _PLAN_TOKENS + sum(sizes) * _PLAN_TOKENS_PER_TOKEN
    uncached = int(shown * _BILLED_PER_TOKEN)
    output = int(planned * _BILLED_PER_TOKEN) + calls * _THINKING_TOKENS
    provider, _, name = model.partition(":")
    # Priced as one average call, since some models charge more for a long one.
    each = max(calls, 1)
    call = Usage(
        input_tokens=uncached // each + FIXED_TOKENS, cache_read_tokens=FIXED_TOKENS, output_tokens=output // each
    )
    try:
        cost = calls * float(calc_price(call, name, provider_id=provider.partition("-")[0]).total_price)
    except LookupError:
        cost = 0 if provider == "ollama" else uncached * ASSUMED_PRICES[0] + output * ASSUMED_PRICES[1]
    return Estimate(model, calls, cost)
