"""How much goes into one briefing, in tokens. Fixed budgets are why cost follows the transcript, not the wiki."""

from dataclasses import dataclass

from wikifold.settings import LOCAL, Settings

# A model with this much context gets the full briefing; with less, every part shrinks in proportion.
_ROOMY_CONTEXT = 32_000
# What the prompt and the plan's schema take of any context.
FIXED_TOKENS = 4_000
MAX_HALVINGS = 4
_THINKING_TOKENS = 16_000


def room_to_think(context_tokens: int) -> int:
    """Beside the answer, out of the context that a full briefing and its answer leave over."""
    return min(max(context_tokens - _ROOMY_CONTEXT, 0), _THINKING_TOKENS)


@dataclass(frozen=True)
class Budget:
    window: int
    page_list: int
    statements: int  # for an ordinary transcript
    output: int

    @classmethod
    def of(cls, settings: Settings, halvings: int = 0) -> "Budget":
        if settings.model == LOCAL:
            return cls(window=6_000, page_list=4_000, statements=30_000, output=0)
        return cls.for_model(settings.context_tokens, halvings)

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
