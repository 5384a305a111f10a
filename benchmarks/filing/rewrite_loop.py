"""The baseline: an agent that reads the contents and a page, rewrites both whole, and signs off.

Its pages carry no citations and its prompt is short, both of which favour it.
"""

from pydantic_ai import Agent
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from benchmarks.filing.corpus import Corpus
from tests.support.anthropic_stand_in import KEY, Request, Say, UseTool
from wikifold.base.settings import DEFAULT_CLAUDE

_INSTRUCTIONS = """\
You keep a wiki. Read its contents, then the page on which the transcript's facts belong. Rewrite that page with the
facts folded in, preferring to broaden a page over making a new one, and then rewrite the contents so that they link
and describe every page. When you have finished, say so in one sentence.
"""


class RewriteLoop:
    def __init__(self, url: str, *, cache: bool = False) -> None:
        self.contents = ""
        self.pages: dict[str, str] = {}
        model = AnthropicModel(DEFAULT_CLAUDE.partition(":")[2], provider=AnthropicProvider(api_key=KEY, base_url=url))
        tools = [self.read_contents, self.read_page, self.write_page, self.write_contents]
        self._agent = Agent(model, instructions=_INSTRUCTIONS, tools=tools, model_settings={"cache": cache})

    def seed(self, corpus: Corpus) -> None:
        for subject in corpus.subjects:
            self.pages[subject.title] = "".join(f"- {message['content']}\n" for message in corpus.seed(subject))
            self.contents += _entry(subject.title)

    async def file(self, messages: list[dict[str, str]]) -> None:
        await self._agent.run("\n".join(f"{message['name']}: {message['content']}" for message in messages))

    async def read_contents(self) -> str:
        """The wiki's table of contents."""
        return self.contents or "(empty)"

    async def read_page(self, title: str) -> str:
        """A page's Markdown."""
        return self.pages.get(title, "(empty)")

    async def write_page(self, title: str, content: str) -> str:
        """Create or replace a page."""
        self.pages[title] = content
        return "Saved."

    async def write_contents(self, content: str) -> str:
        """Replace the table of contents."""
        self.contents = content
        return "Saved."


def rewriter(corpus: Corpus):
    """What the stand-in says to the loop. It files the same facts as it does for Wikifold."""

    def respond(request: Request):
        transcript, *results = (text.removeprefix("(empty)") for text in request.texts)
        facts = corpus.facts_in(transcript)
        title = facts[0].subject.title
        match len(results):
            case 0:
                return UseTool("read_contents", {})
            case 1:
                return UseTool("read_page", {"title": title})
            case 2:
                return UseTool(
                    "write_page", {"title": title, "content": results[1] + "".join(f"- {f.text}\n" for f in facts)}
                )
            case 3:
                return UseTool("write_contents", {"content": results[0].replace(_entry(title), "") + _entry(title)})
        return Say("The transcript is filed.")

    return respond


def _entry(title: str) -> str:
    return f"- [[{title}]]: How the {title} is run.\n"
