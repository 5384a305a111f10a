"""What a statement answers to. Filing, `wikifold check` and lint all gather it here, so that they agree."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

from wikifold.base.language.sentences import split_sentences
from wikifold.base.language.terms import statement_stems
from wikifold.base.text import ID_PATTERN, name_key, shorten
from wikifold.markdown import compose
from wikifold.markdown.tasks import Task, read_task
from wikifold.wiki.grounding import sentence_around
from wikifold.wiki.verification import Fault, Said, find_faults, is_same_subject, supports_day, with_letters_joined

MESSAGES_BEFORE = 3  # of each cited message, which may be an answer or say "it"
REACH = 2_000  # characters around a quote that surely count, so that a huge message costs no more than a long one

_CONTEXT_CHARACTERS = 3_000
_QUOTED_CHARACTERS = 500
_POINTER_WORDS = 2
_VALUE_WORDS = 2
_PAGE_LINK = re.compile(rf"(?<!\]\()\bPage:({ID_PATTERN})\b")
_INTRODUCTION = (
    r"\b(?:i am|i ?['’]m|my name(?: is| ?['’]s)|(?:call|know) me(?: as)?|ich bin|ich heisse|je suis|je m['’]appelle|soy"
    r"|me llamo)[ ,]+(?:(?:uh|um|mister|mrs?|ms|dr)[ ,.]+)*"
)
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Grounds:
    sources: Sequence[Said]
    context: Sequence[Said] = ()  # the messages just before the sources, and a statement that is replaced
    subjects: Sequence[str] = ()  # titles, which a statement may use to say what it is about
    full_names: Sequence[Sequence[str]] = ()  # each a name and its aliases; it may be used where one of them was
    people: Mapping[str, str] = field(default_factory=dict)  # the titles of people's pages, by id

    def faults(self, text: str) -> list[str]:
        """What a text says that these grounds don't. A link to a person's page counts as their name."""
        return list(dict.fromkeys(map(str, self._find_faults(text))))

    def causes(self, text: str) -> list[str]:
        """The words that led to a text's faults, for a planner that is to correct it."""
        return list(dict.fromkeys(fault.cause for fault in self._find_faults(text) if fault.cause))

    def _find_faults(self, text: str) -> list[Fault]:
        text = _PAGE_LINK.sub(lambda link: self.people.get(link[1], ""), text)
        sources, context = ([self._with_all_names(said) for said in group] for group in (self.sources, self.context))
        return find_faults(text, sources, context, self._known)

    def detail_faults(self, task: Task, replaced: Task | None = None) -> dict[str, str]:
        """The faults in a task's `owner` and `due`, by field. It may keep those of the task that it replaces."""
        faults = {}
        if task.owner and task.owner != (replaced and replaced.owner) and not self._names(task.owner):
            faults["owner"] = f"its sources don't name the owner {task.owner!r}"
        if task.due and task.due != (replaced and replaced.due) and not self.give_day(task.due):
            faults["due"] = f"its sources don't give the due date {task.due}"
        return faults

    def give_day(self, day: date) -> bool:
        return supports_day(day, [*self.sources, *self.context])

    def give_start(self, day: date) -> bool:
        """Whether they give a day, or a month or year that begins on it."""
        periods = [f"{day:%Y-%m}"] * (day.day == 1) + [f"{day:%Y}"] * (day.day == day.month == 1)
        return self.give_day(day) or any(not self.faults(period) for period in periods)

    def mention(self, text: str) -> bool:
        """Whether anything that was said has to do with a text."""
        return any(share_words(text, said.text) for said in (*self.sources, *self.context))

    def use_name(self, name: str) -> bool:
        """Whether a word of a name was said, or is a speaker's."""
        return any(_has_name(self._wording, word) for word in _WORD.findall(name) if not word.islower())

    def _names(self, owner: str) -> bool:
        """Whether an owner's name was used. Words in lower case, as in "the team", are no name."""
        owner = _PAGE_LINK.sub(lambda link: self.people.get(link[1], ""), owner)
        wording = name_key(" ".join([self._wording, *self._known]))
        return all(word.islower() or _has_name(wording, word) for word in _WORD.findall(owner))

    def _with_all_names(self, said: Said) -> Said:
        """The message, with a speaker who answers to each of their names, unless another speaker goes by it."""
        speakers = {name_key(other.speaker) for other in (*self.sources, *self.context)}
        others = [name for name in names_of(said.speaker, self.full_names) if name_key(name) not in speakers]
        return replace(said, speaker=", ".join([said.speaker, *others])) if others else said

    @cached_property
    def _wording(self) -> str:
        messages = map(self._with_all_names, (*self.sources, *self.context))
        return name_key(with_letters_joined(" ".join(f"{said.speaker} {said.text}" for said in messages)))

    @cached_property
    def _known(self) -> list[str]:
        groups = [*self.full_names, *([title, *title.split()] for title in self.people.values())]
        used = [names[0] for names in groups if any(_has_name(self._wording, name) for name in names)]
        return [*self.subjects, *used]


def names_of(speaker: str, full_names: Iterable[Sequence[str]]) -> list[str]:
    """The registered names and aliases of whoever speaks under this one."""
    key = name_key(speaker)
    return list(dict.fromkeys(name for names in full_names if key in map(name_key, names) for name in names))


def introduces(text: str, name: str) -> bool:
    """Whether its speaker gives a name as their own. "I'm Ana's deputy" doesn't."""
    return bool(re.search(rf"{_INTRODUCTION}{re.escape(name_key(name))}(?![\w'’]| 's)", name_key(text)))


def share_words(one: str, other: str) -> bool:
    ours, theirs = (statement_stems(with_letters_joined(_PAGE_LINK.sub("", text))) for text in (one, other))
    return not ours.isdisjoint(theirs)


def _has_name(wording: str, name: str) -> bool:
    """Whether a name occurs, and not as "Al" does in "also". Scripts without spaces have no such boundary."""
    key = name_key(name)
    return key in wording and bool(re.search(rf"(?<![a-z]){re.escape(key)}(?![a-rt-z])", wording))


def near_quote(said: Said, quote: str, reach: int = REACH) -> Said:
    """A cited message, or of a huge one from one to two times `reach` each way from its quote.

    The cuts are at multiples of `reach`, so that neighbouring quotes share a text, which is then read only once.
    """
    start = max(said.text.find(quote), 0)
    first, last = max(start // reach - 1, 0), (start + len(quote)) // reach + 2
    return replace(said, text=said.text[first * reach : last * reach])


def as_context(before: Sequence[Said]) -> list[Said]:
    """What counts of the messages before a cited one: the last few, and of a huge one its end."""
    return [replace(said, text=said.text[-_CONTEXT_CHARACTERS:]) for said in before[-MESSAGES_BEFORE:]]


def claim_of(text: str) -> str:
    """A statement's words, without a task's checkbox, owner and date."""
    return task.words if (task := read_task(text)) else text


def is_about_the_same(old: str, new: str, sources: Sequence[Said]) -> bool:
    """Whether two statements are about one thing, as they are if only the old one's last word has changed."""
    (*start, _), words = (_WORD.findall(text.lower()) or [""] for text in (old, new))
    has_new_value = len(start) > 1 and words[: len(start)] == start and len(words) <= len(start) + _VALUE_WORDS
    return has_new_value or is_same_subject(old, new, sources)


def without_pointers(summary: str) -> str:
    """A summary without sentences such as "See also Page:…", which only lead elsewhere and claim nothing."""
    sentences = split_sentences(summary) if _PAGE_LINK.search(summary) else [summary]
    return " ".join(
        sentence
        for sentence in sentences
        if not _PAGE_LINK.search(sentence) or len(statement_stems(_PAGE_LINK.sub("", sentence))) > _POINTER_WORDS
    )


def quoted_sentence(speaker: str, quote: str, content: str) -> str:
    """A statement that gives the whole sentence around a quote, in its speaker's own words."""
    words = shorten(sentence_around(quote, content), _QUOTED_CHARACTERS)
    return f"{compose.escape(speaker)}: “{compose.escape(words)}”"


def drawn_on(text: str, statements: Mapping[str, str], given: Iterable[str] = ()) -> list[str]:
    """The keys of the statements that account for a summary's words, beyond those that the `given` texts do."""
    words = statement_stems(_PAGE_LINK.sub("", text)).difference(*map(statement_stems, given))
    shared = {key: words & statement_stems(statement) for key, statement in statements.items()}
    chosen = []
    while shared := {key: stems & words for key, stems in shared.items() if stems & words}:
        chosen.append(best := max(shared, key=lambda key: len(shared[key])))
        words -= shared[best]
    return chosen
