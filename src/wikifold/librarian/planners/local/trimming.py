"""Cuts a sentence into clauses, and strips the lead-ins that only belong in conversation."""

import re
from itertools import pairwise

from wikifold.base.language import english
from wikifold.base.language.english import cue
from wikifold.base.language.lexicon import frequencies
from wikifold.librarian.planners.local.speech import HEDGE

_AFTER_OPENER = re.compile(r"(?:,? (?P<name>[^\W\d]{2,20}))? ?(?:[,!]|(?P<label>:|[-–—] ))\s*")
_BARE_OPENER = cue(
    r"""(?:(?:but|yep|yes|however,)(?=\ (?:i|we|you|they|he|she|it|the|my|our|if|each)\b)
    |so(?!\ (?:far|long|much|many|that|is|do))|also|and|oh|yeah|ok|okay|btw|fyi|lol|ugh)\ """
)
_ADDRESS = re.compile(r"(?P<name>[^\W\d]{2,20}), (?=(?:I|we|you|my|that|it|this|the)\b)")
_EVERYONE = frozenset({"all", "team", "everyone", "folks"})
_MAY_BE_LABELS = frozenset({"morning", "right", "man", "plus", "well", "yes", "cool", "agreed"})  # "Morning: 9 to 12"
_KNOWN_ZIPF = 3.6

_ASKS = r"""(?:(?:can|could|would|will|should|shall|do|does|did|is|was|are|am)\ (?:you|i|we|it|that|there|this|anyone)\b
    |(?:how|what|why|any|got\ any|please|(?:help|tell|give|show)\ me)\b
    |i(?:'m|\ am|\ was)\ wondering|i(?:'m|\ am)\ not\ sure\ (?:how|what|where|which|why)\b
    |(?:which|where|when|who)\ (?:one|should|do|can)\b)"""
_SUBJECT = r"(?:i|we|you|my|our|here|there)\b"
_BOUNDARY = cue(
    rf"""(?:[,;]|\ [-–—]|—)\ ?(?:(?:and|but|so|also)\ (?:now\ )?)?(?={_ASKS}|{_SUBJECT})
    |\ (?:and|but|so)\ (?=(?:i|we)\b|(?:can|could)\ you\b)
    |(?P<colon>:\ )(?=(?:\S+\ ){{4}})
    |(?P<given>,?\ (?:especially\ )?(?:considering|given|now\ that|seeing\ as|(?:since|because)(?=\ {_SUBJECT}))
        \ (?:that\ )?|\ (?:remind\ me|remember|note|matter|things)\ that\ )"""
)
_GREETING = cue(r"(?:hi|hey|hello|(?:good\ )?morning|thanks)(?:\ [^\W\d]{2,20})?,\ (?=\w)")
_OPENS_QUESTION = cue(rf"(?:(?:so|and|but|also|ok|okay|hmm),?\ |\w+,\ )?{_ASKS}")
_WANTS_TO_KNOW = cue(r"i(?:'m\ trying|\ want|\ need|'d\ like)\ to\ (?:understand|know|figure|make\ sure)")
_REASON = cue(r"(?:since|because|as|(?:given|considering|now|seeing)\ that)\ (?=(?:\S+\ ){3})(?!an?\ |of\ |for\ )")
_INVERTED = cue(r"(?:can|could|would|will|should|do|does|is|are|which|where|when|who)\b")
# What follows such a clause is not claimed without it.
_CONDITION = cue(
    r"""\b(?:(?<!sure\ )(?<!wondering\ )if|unless|suppose|supposing|imagine|assuming|hypothetically|pretend
    |say|said|says|thought)\b
    |^\W*(?:when|whenever|once|after|before|until|while|although|as\ long\ as)\b"""
)
_PERSON = re.compile(r"\b(?:[A-Z][a-z]+|[Mm]y \w+|[Hh]e|[Ss]he|[Yy]ou)$")  # before "and I"
_ENCLOSED = re.compile(r"`[^`]*`|\([^()]*\)|\"[^\"]*\"|“[^“”]*”")
_LONG_SENTENCE = 9  # words; a shorter one is cut only where it turns into a question


def clause_spans(sentence: str) -> list[tuple[int, int]]:
    """Where an English sentence's clauses begin and end, so that a fact can be taken out of the question around it."""
    masked = _ENCLOSED.sub(lambda enclosed: "_" * len(enclosed[0]), sentence)
    is_long = sentence.count(" ") >= _LONG_SENTENCE
    cuts = [(0, 0), *([(greeting.end() - 2, greeting.end())] if (greeting := _GREETING.match(masked)) else [])]
    for boundary in _BOUNDARY.finditer(masked, cuts[-1][1]):
        before = masked[cuts[-1][1] : boundary.start()]
        was_question, is_question = asks(before, sentence.endswith("?")), asks(masked[boundary.end() :])
        if boundary["given"]:
            is_cut = bool(was_question or _WANTS_TO_KNOW.match(before))
        else:
            is_free = not _CONDITION.search(before)
            is_cut = bool(is_question or (is_free and (is_long or was_question or boundary["colon"])))
        is_joint_subject = boundary[0] == " and " and _PERSON.search(before)
        if is_cut and before.count(" ") >= 1 and not is_joint_subject:
            cuts.append(boundary.span())
    # "Since we have a dog, what…?" is no longer a reason once it stands alone.
    if len(cuts) > 1 and (reason := _REASON.match(sentence)) and asks(masked[cuts[-1][1] :], sentence.endswith("?")):
        cuts[0] = (0, reason.end())
    return [(start, end) for (_, start), (end, _) in pairwise([*cuts, (len(sentence), 0)])]


def asks(clause: str, has_question_mark: bool = False) -> bool:
    return bool(_OPENS_QUESTION.match(clause) or (has_question_mark and _INVERTED.match(clause)))


def as_sentence(text: str, names: frozenset[str]) -> str:
    """Some clauses as a sentence of their own, without a lead-in. `names` are what the speakers call each other."""
    while (rest := _without_opener(text, names)) and rest != text:
        text = rest
    text = HEDGE.sub(lambda hedge: "," if hedge[0].count(",") > 1 else "", text).strip(", ") or text
    if text.count("**") % 2 and "`" not in text:  # emphasis that ran across sentences
        text = text.replace("**", "")
    # Only a well-known word gets a capital: "npm" is spelt so.
    if frequencies("en").get(text.partition(" ")[0].rstrip(",").removesuffix("'s"), 0) > _KNOWN_ZIPF:
        text = text[0].upper() + text[1:]
    return text


def _without_opener(text: str, names: frozenset[str]) -> str:
    if (opener := english.OPENER.match(text)) and (after := _AFTER_OPENER.match(text, opener.end())):
        if after["label"] and opener[0].lower() in _MAY_BE_LABELS:
            return text
        if not after["name"] or after["name"].lower() in names | _EVERYONE or after.end() == len(text):
            return text[after.end() :]
        if text[opener.end()] == ",":
            return text[opener.end() + 1 :].lstrip()
    if (address := _ADDRESS.match(text)) and address["name"].lower() in names:
        return text[address.end() :]
    return text[bare.end() :] if (bare := _BARE_OPENER.match(text)) else text
