"""What the local librarian must know about a language, beyond how common its words are."""

import re
from dataclasses import dataclass

NEVER = re.compile(r"(?!)")


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def cue(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.VERBOSE)


@dataclass(frozen=True, eq=False)
class Language:
    code: str  # as wordfreq knows it
    stemmer: str = ""  # as Snowball knows it
    spaced: bool = True

    grammar: frozenset[str] = frozenset()  # if empty, the most frequent words stand in
    vague: frozenset[str] = frozenset()  # would fit a sentence on any subject
    social: frozenset[str] = frozenset()  # greetings, thanks, praise and feelings
    first_person: frozenset[str] = frozenset()
    second_person: frozenset[str] = frozenset()
    negations: frozenset[str] = frozenset()

    back_reference: re.Pattern[str] = NEVER  # a sentence that means nothing without the one before it
    proposal: re.Pattern[str] = NEVER
    refusal: re.Pattern[str] = NEVER
    correction: re.Pattern[str] = NEVER
    change_of_subject: re.Pattern[str] = NEVER

    # The few words that the librarian writes itself.
    comma: str = ", "
    conjunction: str = " & "
    covers: str = "{}."
    said_by: str = "({})"
    see_also: str = "→ {}"

    def listing(self, items: list[str]) -> str:
        if len(items) < 2:
            return "".join(items)
        return self.comma.join(items[:-1]) + self.conjunction + items[-1]
