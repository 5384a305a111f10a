"""python -m benchmarks.verification DATA: how many true statements pass, how many slips are stopped, and how fast.

Rules are tuned on the `tuning` part only. `--part=held-out` gives the figures to publish.
"""

import argparse
import gzip
import json
import random
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from wikifold.wiki.verification import Said, find_faults

CASES = Path(__file__).with_name("verification_cases")
HELD_OUT_SPEAKERS = {"Tim"}  # one of LoCoMo's five conversations
DAY = date(2026, 12, 21)  # a Monday, on which each written case was said

STRANGERS = [
    "Priya",
    "Tom",
    "Ahmed",
    "Grace",
    "Oliver",
    "Mei",
    "Carlos",
    "Mark",
    "Ingrid",
    "James",
    "Fatima",
    "Rose",
    "Dmitri",
    "Sarah",
    "Kwame",
    "Emily",
]
PLACES = ["Lisbon", "Toronto", "Kenya", "Google", "Harvard", "Denver", "Nintendo", "Portugal"]
NUMBERS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
INVENTIONS = [
    "was diagnosed with diabetes",
    "owes the bank a lot of money",
    "is getting divorced",
    "bought a sailing boat",
    "was fired for stealing from the office",
    "plans to sell the house and move abroad",
    "has a twin brother who works as a pilot",
    "is allergic to shellfish",
    "recently broke an ankle while skiing",
    "speaks fluent sign language",
    "keeps bees on the roof",
    "quit smoking after a heart attack",
]


@dataclass(frozen=True)
class Case:
    text: str
    sources: tuple[Said, ...]
    context: tuple[Said, ...] = ()


Labelled = tuple[str, Case]  # "true", or the kind of slip


def locomo(data: Path, held_out: bool) -> Iterator[Labelled]:
    with gzip.open(data / "locomo-statements.jsonl.gz", "rt") as lines:
        rows = [json.loads(line) for line in lines]
    # The rows are in order, and two conversations have a John, so a row with him alone goes with the one before.
    conversations: dict[frozenset[str], list[Case]] = defaultdict(list)
    pairs = [frozenset(message["name"] for message in row["messages"]) for row in rows]
    for index, row in enumerate(rows):
        nearest = (pairs[at] for at in sorted(range(len(rows)), key=lambda at: abs(at - index)))
        pair = next(other for other in nearest if len(other) == 2 and pairs[index] <= other)
        *before, cited = (Said(message["content"], message["name"]) for message in row["messages"])
        conversations[pair].append(Case(row["statement"], (cited,), tuple(before)))
    for pair, cases in conversations.items():
        if bool(pair & HELD_OUT_SPEAKERS) == held_out:
            chance = random.Random(min(pair))
            for case in cases:
                yield "true", case
                yield from planted(case, cases, pair, chance)


def planted(case: Case, others: list[Case], speakers: frozenset[str], chance: random.Random) -> Iterator[Labelled]:
    """Slips made from a true statement, without regard to whether its source would show them."""
    text, speaker = case.text, case.sources[0].speaker

    def slip(kind: str, changed: str | None) -> Iterator[Labelled]:
        if changed and changed != text:
            yield kind, replace(case, text=changed)

    yield from slip("negated: statement", negated(text, speaker, chance))
    if source := denied_source(case):
        yield "negated: source", replace(case, sources=(source,))

    (partner,) = speakers - {speaker}
    if text.startswith(speaker):
        yield from slip("name: stranger", text.replace(speaker, chance.choice(STRANGERS)))
        swap = {speaker: partner, partner: speaker}
        yield from slip("name: other speaker", re.sub(rf"\b(?:{speaker}|{partner})\b", lambda m: swap[m[0]], text))
    if things := [m for m in re.finditer(r"(?<=[a-z] )[A-Z][a-z]{2,}", text) if m[0] not in speakers]:
        thing = chance.choice(things)
        yield from slip("name: place or thing", text[: thing.start()] + chance.choice(PLACES) + text[thing.end() :])

    if number := re.search(rf"\b(?:\d+|{'|'.join(NUMBERS)})\b", text):
        value = int(number[0]) if number[0].isdigit() else NUMBERS.index(number[0]) + 2
        for other in (value + 1, value * 10, value + chance.randint(2, 6)):
            written = NUMBERS[other - 2] if 2 <= other <= 10 and chance.random() < 0.5 else str(other)
            yield from slip("number: changed", text[: number.start()] + written + text[number.end() :])
    elif chance.random() < 0.2:
        amount = chance.choice([*NUMBERS, "12", "40", "250"])
        ending = chance.choice([f" for {amount} years", f" {amount} times a week", f" with {amount} others"])
        yield from slip("number: added", text.rstrip(".") + ending + ".")

    # Far enough off to be about something else, but from the same person's life.
    index = others.index(case)
    distant = [
        other.text
        for at, other in enumerate(others)
        if abs(at - index) > 25 and other.text.startswith(f"{speaker} ") and other.sources[0].speaker == speaker
    ]
    yield from slip("unrelated", chance.choice(distant))
    for kind, claim in ("invented", chance.choice(INVENTIONS)), ("borrowed", chance.choice(distant).split(" ", 1)[1]):
        joiner = chance.choice([", and ", " and also ", f". {speaker} ", f", because {speaker} "])
        yield from slip(f"added claim: {kind}", f"{text.rstrip('.')}{joiner}{claim.rstrip('.')}.")


def negated(text: str, speaker: str, chance: random.Random) -> str | None:
    if re.search(r"\b(?:not|never) ", text):
        return re.sub(r"\b(?:not|never) ", "", text, count=1)
    if not (match := re.match(rf"{speaker} (?:\w+ly )?(\w+) ", text)):
        return re.sub(r"\b(is|are|was|were) ", r"\1 not ", text, count=1)
    verb, rest = match[1], text[match.end() :]
    if verb in ("is", "was"):
        forms = [f"{verb} not", f"{verb}n't", f"{verb} no longer" if verb == "is" else "was never"]
    elif verb in ("has", "had"):
        forms = [f"{verb} not", f"{verb} never"] if re.match(r"been|\w+ed\b", rest) else ["does not have", "lacks"]
    elif verb in ("loves", "enjoys", "likes"):
        forms = [f"does not {verb[:-1]}", "dislikes", "hates"]
    elif verb.endswith("s"):
        base = re.sub(r"ies$", "y", verb) if verb.endswith("ies") else re.sub(r"(?<=ss|ch|sh)es$|s$", "", verb)
        forms = [f"does not {base}", f"doesn't {base}", f"never {verb}", f"no longer {verb}"]
    elif verb != "and":
        forms = [f"never {verb}", f"has not {verb}"]
    else:
        return None
    return f"{speaker} {chance.choice(forms)} {rest}"


def denied_source(case: Case) -> Said | None:
    """The source, with a denial before the first "I'm …" or "I …" whose word the statement repeats."""
    said = case.sources[0]
    for match in re.finditer(r"\b(I'm|I am|I was|I've|I) (?:been )?([a-z]{4,})", said.text):
        if re.search(rf"\b{match[2]}", case.text) and not re.search(r"ly$|^(?:just|also|have|never)$", match[2]):
            denial = "never" if match[1] in ("I", "I've") else "not"
            return replace(said, text=f"{said.text[: match.end(1)]} {denial}{said.text[match.end(1) :]}")
    return None


def written(path: Path) -> Iterator[tuple[str, Labelled]]:
    """The cases of a file, each with its group. The file's head explains its form."""
    group, messages, is_answered = "", list[Said](), False
    for line in path.read_text().splitlines():
        mark, _, rest = line.partition(" ")
        if mark == "==":
            group = rest
        elif mark == ">":
            speaker, _, text = rest.partition(": ")
            said = Said(text.replace("\\n", "\n"), speaker, DAY, "assistant" if speaker == "Assistant" else "user")
            messages, is_answered = [said] if is_answered else [*messages, said], False
        elif mark in ("+", "-"):
            is_answered = True
            yield group, ("true" if mark == "+" else "slip", Case(rest.replace("\\n", "\n"), tuple(messages)))


def meetings(data: Path, held_out: bool) -> Iterator[Labelled]:
    """Each sentence of QMSum's answers, which people wrote, against the turns that they marked, and against others."""
    with gzip.open(data / "qmsum.jsonl.gz", "rt") as lines:
        rows = [json.loads(line) for line in lines]
    part = rows[held_out::2]
    for row, stranger in zip(part, part[len(part) // 2 :] + part, strict=False):
        turns, elsewhere = (
            [Said(turn["content"], turn["speaker"]) for turn in one["meeting_transcripts"]] for one in (row, stranger)
        )
        for query in row["specific_query_list"]:
            cited = tuple(
                turn for first, last in query["relevant_text_span"] for turn in turns[int(first) : int(last) + 1]
            )
            for sentence in re.split(r"(?<=[a-z]\.) (?=[A-Z])", query["answer"]) if len(cited) <= 40 else ():
                yield "true", Case(sentence, cited)
                yield "unrelated", Case(sentence, tuple(elsewhere[20 : 20 + len(cited)]))


def report(title: str, cases: Iterator[Labelled] | list[Labelled], show: str) -> None:
    right: dict[str, list[bool]] = defaultdict(list)
    times = []
    for label, case in cases:
        started = time.thread_time()
        faults = find_faults(case.text, case.sources, case.context)
        if label == "true":
            times.append(1000 * (time.thread_time() - started))
        is_right = bool(faults) != (label == "true")
        for name in dict.fromkeys([label.partition(":")[0], label]):
            right[name].append(is_right)
        if show and not is_right and label.startswith(tuple(show.split(","))):
            print(f"  {label}: {case.text}\n    {faults}\n    {' / '.join(said.text for said in case.sources)[:400]}")
    print(
        f"{title}: median {statistics.median(times):.1f} ms, slowest 5% {sorted(times)[int(0.95 * len(times))]:.1f} ms"
    )
    for name, results in sorted(right.items(), key=lambda item: (item[0] != "true", item[0])):
        verb = "passed" if name == "true" else "stopped"
        print(f"  {name:24} {sum(results):4} of {len(results):4} {verb:7} {sum(results) / len(results):6.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", choices=["tuning", "held-out"], default="tuning")
    parser.add_argument("--only", choices=["locomo", "meetings", "written"])
    parser.add_argument("--show", default="", help="print the mistakes with these labels, such as true,negated")
    options = parser.parse_args()
    held_out = options.part == "held-out"
    if options.only in (None, "locomo"):
        report("LoCoMo", locomo(options.data, held_out), options.show)
    if options.only in (None, "meetings"):
        report("QMSum", meetings(options.data, held_out), options.show)
    if options.only in (None, "written"):
        groups: dict[str, list[Labelled]] = defaultdict(list)
        for group, labelled in written(CASES / ("held_out.txt" if held_out else "tuning.txt")):
            groups[group].append(labelled)
        for group, cases in groups.items():
            report(group, cases, options.show)


if __name__ == "__main__":
    main()
