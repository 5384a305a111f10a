"""What filing did with a transcript, and what it cost. A receipt adds up over the transcript's windows."""

from typing import Literal

from pydantic import BaseModel, Field
from sqlmodel import Session

from wikifold.store.tables import Transcript
from wikifold.wiki.pages.lookup import pages_by_id

_LEFT_OUT_KEPT = 50


class Usage(BaseModel):
    calls: int = 0
    input_tokens: int = Field(default=0, description="Including those read from the prompt cache.")
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float = Field(default=0, description="US dollars, at list prices.")
    seconds: float = 0

    def plus(self, other: "Usage", share: float = 1) -> "Usage":
        """The sum of two usages.

        Transcripts that shared a call each count it, and their share of its tokens and cost.
        """
        return Usage(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + round(other.input_tokens * share),
            cached_tokens=self.cached_tokens + round(other.cached_tokens * share),
            output_tokens=self.output_tokens + round(other.output_tokens * share),
            cost=round(self.cost + other.cost * share, 6),
            seconds=round(self.seconds + other.seconds, 3),
        )


class LeftOut(BaseModel):
    text: str
    reason: str
    retry_from: int | None = Field(default=None, description="The message from which a retry files again.")


class FiledPage(BaseModel):
    page_id: str
    title: str = ""


class Receipt(BaseModel):
    outcome: Literal["filing", "filed", "nothing_kept", "failed", "undone"] = "filing"
    added: int = 0
    confirmed: int = 0
    superseded: int = 0
    closed: int = Field(default=0, description="Tasks and questions that are now done or dropped.")
    disputed: int = Field(default=0, description="Filed beside a statement that they could not replace, for review.")
    outdated: int = Field(
        default=0, description="Older than what the wiki says, or undated, so put on the timeline only."
    )
    quoted: int = Field(
        default=0, description="Of those filed, the ones in their source's own words, as their wording went beyond it."
    )
    withdrawn: int = Field(default=0, description="From messages since edited, or quotes that were refiled.")
    redacted: int = Field(default=0, description="Secrets that were taken out before it was stored.")
    warning: str | None = Field(default=None, description="What was wrong with it as sent, such as a future date.")
    left_out: list[LeftOut] = []
    note: str = Field(default="", description="The planner's word on what it did not keep.")
    pages: list[FiledPage] = []
    model: str = ""
    usage: Usage = Usage()
    error: str | None = None

    @property
    def kept(self) -> int:
        return self.added + self.confirmed + self.superseded + self.closed + self.disputed + self.outdated

    def include(self, window: "Receipt") -> None:
        for count in ("added", "confirmed", "superseded", "closed", "disputed", "outdated", "quoted", "withdrawn"):
            setattr(self, count, getattr(self, count) + getattr(window, count))
        self.left_out = (self.left_out + window.left_out)[:_LEFT_OUT_KEPT]
        self.pages = list({page.page_id: page for page in self.pages + window.pages}.values())
        self.note = window.note or self.note


def stored_receipt(transcript: Transcript) -> Receipt:
    return Receipt.model_validate(transcript.receipt)


def store_receipt(transcript: Transcript, receipt: Receipt) -> None:
    transcript.receipt = receipt.model_dump(mode="json")


def read_receipt(session: Session, transcript: Transcript) -> Receipt | None:
    """A transcript's receipt, with its pages' present titles, which are not stored because they change."""
    if not transcript.receipt:
        return None
    receipt = stored_receipt(transcript)
    pages_now = pages_by_id(session, transcript.wiki_id, (page.page_id for page in receipt.pages))
    pages = {page.id: page.title for filed in receipt.pages if (page := pages_now.get(filed.page_id))}
    receipt.pages = [FiledPage(page_id=page_id, title=title) for page_id, title in pages.items()]
    return receipt
