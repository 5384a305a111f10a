"""Titles that come from a conversation itself: the one that it was given, or its key phrase."""

import re

from wikifold.base.language.english import ENGLISH, Language, word_set
from wikifold.base.language.phrases import capitalised, key_phrases
from wikifold.base.language.words import Word, WordKind, base_form, read_words, verb_share
from wikifold.base.text import one_line, shorten
from wikifold.librarian.planners.local.conversation import Clause, ParsedConversation
from wikifold.librarian.planners.local.notes import Note
from wikifold.markdown.links import refs_in

STANDING_INSTRUCTIONS = "Standing instructions"
MEETINGS = word_set("meeting standup stand-up sync weekly huddle retro retrospective committee minutes")
# Titles with these say what kind of conversation it was, not what it was about.
_OCCASIONS = MEETINGS | word_set(
    """chat conversation session call talk thread transcript untitled new notes note discussion catch-up catchup
    check-in daily monthly part question questions quick help follow-up followup misc general random channel dm import
    export update updates recap"""
)
_THEME_AMONG = 3  # key phrases
_THEME_MENTIONS = 6
_LONGEST_TITLE = 6  # words
_TITLE_CHARACTERS = 64
_UNFIT = re.compile(
    r"[?？…`*_\[\]<>|#/\\]|\.\.\.|\d{4}-\d\d|\.\w{2,5}$|\w*\d{3}\w*[a-z]\b|^(?:re|fwd?):", re.IGNORECASE
)


def given_title(conversation: ParsedConversation) -> str:
    """The conversation's title, if it names a subject: not an occasion, an errand, a question or a file."""
    title, language = one_line(conversation.title).rstrip(".!"), conversation.language
    words = [word for word in read_words(title.lower(), language) if word.kind is not WordKind.MARK]
    if not 0 < len(words) <= _LONGEST_TITLE or len(title) > _TITLE_CHARACTERS or _UNFIT.search(title) or refs_in(title):
        return ""
    if any(word.lower in _OCCASIONS or word.lower in language.first_person for word in words):
        return ""
    is_errand = conversation.has_assistant and language is ENGLISH and len(words) > 1 and _is_order(words[0])
    has_subject = any(word.is_topical and word.lower not in conversation.names for word in words)
    return capitalised(title) if has_subject and not is_errand else ""


def _is_order(word: Word) -> bool:
    return base_form(word.lower) == word.lower and verb_share(word.lower) > 0.3


def theme(conversation: ParsedConversation, subjects: list[str]) -> str:
    """The thing that a long talk keeps coming back to, if there is one: for choice, a subject that has a page."""
    said = " ".join(clause.text for clause in conversation.clauses).lower()
    known = max(subjects, key=lambda subject: said.count(subject.lower()), default="")
    if known.lower() in said and said.count(known.lower().partition(" ")[0]) >= _THEME_MENTIONS / 2 and known:
        return known
    passages = [(clause.words, 1.0) for clause in conversation.clauses]
    phrases = key_phrases(passages, conversation.language, conversation.names)[:_THEME_AMONG]
    recurring = (phrase for phrase in phrases if len(phrase.stems) > 1 and phrase.mentions >= _THEME_MENTIONS)
    return capitalised(next((phrase.text for phrase in recurring if not phrase.text.istitle()), ""))


def meeting_title(conversation: ParsedConversation, subject: str) -> str:
    """One that no other meeting has: its own title or its subject, with its day."""
    message = next(clause.message for clause in conversation.clauses if not clause.is_context)
    title = one_line(conversation.title)
    if not title or len(title) > _TITLE_CHARACTERS or refs_in(title) or "://" in title or " " not in title:
        title = f"{subject} meeting" if subject else "Meeting"
    has_date = message.undated or re.search(r"\d{4}-\d\d-\d\d", title)
    return capitalised(title) if has_date else f"{capitalised(title)}, {message.said_at.date()}"


def key_phrase(notes: list[Note], opening: list[Clause], language: Language, ignore: frozenset[str]) -> str:
    """What some notes keep coming back to. People begin by naming their subject, so the opening counts double."""
    clauses = [clause for note in notes for clause in note.clauses]
    said = list(dict.fromkeys([*opening, *clauses]))
    passages = [(clause.words, 2.0 if clause is said[0] else 1.0) for clause in said]
    if phrases := key_phrases(passages, language, ignore):
        return capitalised(phrases[0].text)
    is_snippet = clauses[0].segment.is_block or "://" in clauses[0].text or refs_in(clauses[0].text.replace("`", ""))
    if is_snippet or language is ENGLISH:
        return "Links and snippets" if is_snippet else "Notes"
    words = [word.text.strip("`") for word in clauses[0].words if word.kind is not WordKind.MARK]
    return capitalised(shorten((" " if language.spaced else "").join(words), 48)) or "Notes"
