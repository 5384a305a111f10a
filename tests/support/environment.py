"""An environment in which nothing can reach a real model, or anybody's real wikis."""

import os

_PROVIDERS = ("ANTHROPIC", "OPENAI", "AZURE", "GEMINI", "GOOGLE", "GROQ", "MISTRAL", "OLLAMA", "OPENROUTER", "ZAI")
_CLEARED = (*_PROVIDERS, "PYDANTIC_AI", "LOGFIRE", "WIKIFOLD_", "TEMPORAL_", "OTEL_", "NOTION_", "OPENVIKING_")
# With it, each of the hundreds of processes that the tests start would compile the source again.
_NO_BYTECODE = "PYTHONDONTWRITEBYTECODE"


def is_cleared(name):
    return name != "WIKIFOLD_CACHE" and (name.startswith((*_CLEARED, _NO_BYTECODE)) or name.endswith("_API_KEY"))


def clean_environment(**extra):
    return {name: value for name, value in os.environ.items() if not is_cleared(name)} | extra
