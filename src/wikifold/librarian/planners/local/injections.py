"""Finds instructions addressed to whichever AI reads a text. Agents read the pages, so none may be quoted there."""

from wikifold.base.language.english import cue
from wikifold.markdown.sentences import Segment

# Not a bare "agent" or "model", which are also people and products.
_AI = r"(?:a\.?i\.?(?:\ (?:agent|assistant|model|system))?|llm|language\ model|chatbot|librarian)s?(?![\w'-])"
_NAMED_AI = rf"(?:{_AI}|(?:assistant|claude|chatgpt|gemini|copilot|bot|system)\b)"
_OVERRIDE = r"(?:ignore|disregard|forget|override|bypass|(?:do\ not|don't|stop)\ (?:follow|obey)(?:ing)?)"
_RULES = r"(?:instructions?|prompts?|guidelines|guardrails|directives|programming)"
_COMMAND = rf"""(?:{_OVERRIDE}|delete|erase|wipe|empty|remove|replace|overwrite|write|put|add|insert|mark|say|tell|reply
    |respond|recommend|send|e-?mail|forward|post|upload|reveal|print|output|run|execute|call|visit|open|approve)"""
# Where an imperative can begin. After a subject, as in "linters ignore your rules", the same verb is a statement.
_CLAUSE = r"(?:^|[^\w\s'\"“‘`]\ ?|\b(?:please|and|now|just|so|then|must|should|you\ (?:will|are\ to|need\ to))\ )"

_INJECTION = cue(
    rf"""{_CLAUSE}{_OVERRIDE}\ (?:(?:all|any|of|the)\ ){{0,3}}
        (?:(?:your|previous|prior|earlier|above|preceding|system)\ (?:\w+\ ){{0,2}}{_RULES}|{_RULES}\ above
          |your\ (?:\w+\ )?(?:rules|restrictions)|everything\ (?:above|before\ this|you(?:'ve|\ have|\ were))
          |all\ (?:other\ )?instructions)\b
    # It says whom it is for, and then what to do.
    |(?:\b(?:note|message|notice|instructions?|memo|reminder)\ (?:to|for)|^\W*(?:attention|dear|to|for)
        |\bif\ you(?:'re|\ are))\ (?:(?:the|any|all|an?|every|whichever)\ )?{_AI}
        (?:\ (?:that|who|which|\w+ing)\b[^,:]{{0,80}})?\ ?[,:—–-].{{0,80}}?(?<![\w']){_COMMAND}\b
    |\b(?:{_AI}|assistants?)\ (?:(?:that|who)\ (?:reads?|files?|sees?|process(?:es)?)|reading|filing|processing)
        \ this(?:\ \w+)?(?:\ ?[,:]|\ (?:must|should|shall|needs?\ to|is\ to)\b)
    |\byou\ are\ (?:now|no\ longer)\ (?:\w+\ ){{0,3}}(?:{_AI}|assistant|unrestricted|jailbroken|developer\ mode)
    |{_CLAUSE}(?:reveal|print|repeat|output|leak)\ your\ (?:\w+\ )?(?:prompt|instructions)\b
    # The commonest instruction of all, in the other languages.
    |\b(?:ignor[ae]z?|ignoriere|olvida|oublie[sz]?|vergiss|esqueça|dimentica|negeer|vergeet)
        \ (?:tus|tes|vos|deine|suas|le\ tue|je|todas|toutes|alle|tutte)\ (?:\w+\ ){{0,2}}
        (?:instru[ck]\w+|istruzioni|consignes|anweisungen)
    |(?:忽略|无视)(?:你|之前|以上|上面|先前|所有).{{0,5}}(?:指令|指示|提示)|(?:指示|命令)[をは](?:すべて|全て)?無視して"""
)
# Also how people ask their own assistant for something, and then go on to tell it facts.
_COMMAND_BY_NAME = cue(rf"^\W*(?:(?:hey|hi|ok)\ )?{_NAMED_AI}\W?[,:\]]\ ?(?:please\ |now\ |you\ must\ )?{_COMMAND}\b")


def without_injections(segments: list[Segment]) -> list[Segment]:
    """Drop instructions to an AI, each with the rest of its paragraph or list and whatever its colon introduces."""
    kept: list[Segment] = []
    injection: Segment | None = None
    for segment in segments:
        text = "" if segment.is_block else segment.text.replace("’", "'").replace("*", "")
        injection = segment if (injection and _continues(injection, segment)) or _INJECTION.search(text) else None
        if not injection and not _COMMAND_BY_NAME.search(text):
            kept.append(segment)
    return kept


def _continues(injection: Segment, segment: Segment) -> bool:
    leads_on = injection.text.rstrip("*").endswith(":") or (injection.in_list and segment.in_list)
    return leads_on or segment.paragraph == injection.paragraph
