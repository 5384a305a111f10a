"""The passages from which a question is answered: pages' statements first, then what transcripts add."""

from dataclasses import dataclass, field

from sqlmodel import Session, col, select

from wikifold.base.clock import day
from wikifold.base.text import shorten
from wikifold.librarian.briefing import relevance
from wikifold.librarian.briefing.briefer import Briefer
from wikifold.plans.briefing import Briefing
from wikifold.search.results import Result
from wikifold.services.context import RequestContext
from wikifold.store.tables import Evidence, Message, evidence_from

_STATEMENT_TOKENS = 2_500
_MESSAGE_CHARACTERS = 1_200


@dataclass(frozen=True)
class AnswerPassage:
    ref: str  # the page or message that it comes from
    title: str
    date: str
    text: str
    evidence: list[Evidence] = field(default_factory=list)  # none, if a person wrote it on the page


def passages_for(ctx: RequestContext, wiki_id: str, question: str, results: list[Result]) -> list[AnswerPassage]:
    briefer, briefing = Briefer(ctx.services), Briefing(wiki_id, "")
    for result in results:
        if result.ref.startswith("Page:"):
            briefer.open_page(briefing, result.ref.removeprefix("Page:"))
    pages = relevance.trim(briefing.open_pages, question, _STATEMENT_TOKENS)
    statements = [(opened.page, statement) for opened in pages for statement in opened.statements]
    with ctx.services.database.reading() as session:
        query = select(Evidence).where(
            col(Evidence.statement_id).in_([statement.statement_id for _, statement in statements])
        )
        latest = {
            item.statement_id: item
            for item in session.exec(query.order_by(col(Evidence.undated).desc(), col(Evidence.said_at)))
        }
        passages = []
        for page, statement in statements:
            evidence = [latest[statement.statement_id]] if statement.statement_id in latest else []
            said_on = day(statement.said_at) + (f" ({statement.date_note})" if statement.date_note else "")
            passages.append(AnswerPassage(f"Page:{page.id}", page.title, said_on, statement.text, evidence))
        return passages + [passage for result in results if (passage := _message_passage(session, result))]


def _message_passage(session: Session, result: Result) -> AnswerPassage | None:
    message = session.get(Message, (result.ref.removeprefix("Transcript:"), result.message or 0))
    if message is None:
        return None
    # In a long message, the part around the match.
    match = message.content.find(max(result.snippet.split("…"), key=len).strip()[-40:])
    start = max(match - _MESSAGE_CHARACTERS // 2, 0) if len(message.content) > _MESSAGE_CHARACTERS else 0
    excerpt = message.content[start : start + _MESSAGE_CHARACTERS]
    text = f"{message.speaker} said: {excerpt}"
    ref = f"{result.ref}#m{message.number}"
    return AnswerPassage(ref, shorten(result.title, 60), day(message.dated_at), text, [evidence_from(message, excerpt)])
