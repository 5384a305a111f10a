"""The operations that erase words wherever they stand. They can't be undone."""

from typing import Annotated

from pydantic import Field
from sqlmodel import Session

from wikifold.accounts.access import WikiName, open_wiki, readable_wikis, role_in
from wikifold.core import Call
from wikifold.forgetting.cleanup import finish_cleanups
from wikifold.forgetting.text.erasing import Erasing
from wikifold.forgetting.text.phrases import phrases_in
from wikifold.forgetting.text.report import ForgottenText, RedactedSecrets, SecretsInWiki
from wikifold.forgetting.text.secrets import StoredSecrets
from wikifold.text import Name, Text

MOST_CHARACTERS = 5_000

Preview = Annotated[bool, Field(description="Only say what would go")]
Phrase = Annotated[
    Text, Field(max_length=MOST_CHARACTERS, description="A word, number or phrase, or a statement as its page has it")
]


def forget_text(call: Call, wiki: WikiName, text: Phrase, preview: Preview = False) -> ForgottenText:
    """Erase one fact from a wiki's pages, conversations and history. This can't be undone: preview it first."""
    phrases = phrases_in(text)
    with call.core.database.writing() as session:
        row = open_wiki(session, call, wiki, write=True)
        report = Erasing(session, row, call.author).run(phrases)
        _settle(session, report, preview=preview)
    finish_cleanups(call.core)
    return report


def redact_secrets(
    call: Call,
    wiki: Annotated[Name | None, Field(description="Name or id; by default, all that you may edit")] = None,
    preview: Preview = False,
) -> RedactedSecrets:
    """Erase passwords, keys and <private> text that were stored earlier. It never shows them, and can't be undone."""
    with call.core.database.reading() as session:
        wikis = [open_wiki(session, call, wiki)] if wiki else readable_wikis(session, call)
        wiki_ids = [row.id for row in wikis if wiki or role_in(session, call, row.id) != "reader"]
    result = RedactedSecrets(preview=preview, wikis_searched=len(wiki_ids))
    for wiki_id in wiki_ids:
        with call.core.database.writing() as session:
            row = open_wiki(session, call, wiki_id, write=True)
            if (secrets := StoredSecrets(session, row.id)).kinds:
                report = Erasing(session, row, call.author, secrets).run()
                result.wikis.append(
                    SecretsInWiki(**dict(report) | {"preview": preview}, name=row.name, secrets=secrets.kinds)
                )
                _settle(session, report, preview=preview)
    finish_cleanups(call.core)
    return result


def _settle(session: Session, report: ForgottenText, *, preview: bool) -> None:
    """Rolls back a preview, and a change that found nothing."""
    report.preview = preview
    if preview or not report.places:
        session.rollback()
