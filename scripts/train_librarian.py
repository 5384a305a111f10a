"""Trains the local librarian on scripts/training/, writes its weights, and prints cross-validated scores.

uv run --group training python scripts/train_librarian.py
"""

import math
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from zlib import crc32

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import classification_report, roc_auc_score
from sklearn.model_selection import GroupKFold
from sklearn.neural_network import MLPClassifier

from wikifold.base.language.english import ENGLISH
from wikifold.base.language.words import WordKind
from wikifold.base.settings import Settings
from wikifold.librarian.planners.local import classifier, model
from wikifold.librarian.planners.local.claims import claim_of
from wikifold.librarian.planners.local.classifier import FLAGS, LABELS, LASTING
from wikifold.librarian.planners.local.comparing import BEARINGS, Pair, pair_features, pair_terms
from wikifold.librarian.planners.local.conversation import Clause, ParsedConversation, parse_conversation
from wikifold.librarian.planners.local.model import Meanings, Network
from wikifold.plans.briefing import BriefedMessage, Window
from wikifold.search.embedder import Embedder, unit

DATA = Path(__file__).parent / "training"
FOLDS = 5
NETWORKS = 4  # are averaged, which makes one wider network
_RAREST = 3  # a term must be met this often
_STARTS_LINE = re.compile(r"\s*(?:[-*] |\d+\. |#)")


@dataclass
class Example:
    conversation: ParsedConversation
    targets: np.ndarray  # for each clause, its label's index or -1, and then its flags


def parse(messages: list[tuple[str, str, str]], title: str = "") -> ParsedConversation:
    when = datetime(2026, 1, 1, tzinfo=UTC)
    briefed = [
        BriefedMessage(number, "", number, role, name or role.title(), when, False, content)
        for number, (role, name, content) in enumerate(messages)
    ]
    return parse_conversation(Window("", title, briefed))


def read_conversations() -> Iterator[Example]:
    for path in sorted((DATA / "conversations").glob("*.txt")):
        for text in re.split(r"^=.*\n", path.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]:
            messages, lines = [], []
            for message in re.split(r"^@", text, flags=re.MULTILINE)[1:]:
                header, *rows = message.strip().split("\n")
                lines.append([row.partition(" ")[::2] for row in rows])
                messages.append((*header.partition(" ")[::2], _joined(lines[-1])))
            conversation = parse(messages)
            targets = [_target(clause, lines[clause.message.number]) for clause in conversation.clauses]
            yield Example(conversation, np.array(targets))


def _joined(lines: list[tuple[str, str]]) -> str:
    content, was_item = "", False
    for label, text in lines:
        is_item = bool(_STARTS_LINE.match(text))
        if label == "code":
            content += "\n\n" + text.replace("\\n", "\n") + "\n\n"
        else:
            content += ("\n" if is_item else "\n\n" if was_item or not label else " ") + text
        was_item = is_item
    return re.sub(r"\n\n ", "\n\n", content).strip()


def _target(clause: Clause, lines: list[tuple[str, str]]) -> list[int]:
    """The label of the line that makes up most of a clause, since writers and code cut sentences differently."""
    own = set(re.findall(r"\w+|\S", clause.text.lower()))

    def share(line: tuple[str, str]) -> float:
        words = set(re.findall(r"\w+|\S", line[1].lower()))
        return len(own & words) / math.sqrt(len(own) * (len(words) or 1)) * (1.2 if line[0].startswith(LASTING) else 1)

    label, *flags = max(lines, key=share)[0].split("+")
    is_labelled = label in LABELS and not clause.segment.is_block
    return [LABELS.index(label) if is_labelled else -1, *(flag in flags for flag in FLAGS)]


def fit_linear(rows, targets: np.ndarray, strength: float) -> tuple[np.ndarray, np.ndarray]:
    """Weights and biases, with a column for each label and then each flag."""
    known = targets[:, 0] >= 0
    fits = [
        LogisticRegression(C=strength, max_iter=300, tol=3e-4).fit(rows[known], column[known]) for column in targets.T
    ]
    return np.vstack([fit.coef_ for fit in fits]).T, np.hstack([fit.intercept_ for fit in fits])


def fit_network(rows: np.ndarray, columns: np.ndarray, size: int, decay: float, epochs: int) -> Network:
    """One network with outputs for each column of targets, as the mean of several that started differently."""
    parts = []
    for seed in range(NETWORKS):
        for column in columns.T:
            fit = MLPClassifier(size if column.max() > 1 else 8, alpha=decay, max_iter=epochs, random_state=seed)
            parts.append(fit.fit(rows, column))
    outputs = [
        sparse.block_diag([fit.coefs_[1] for fit in group]).toarray() for group in np.split(np.array(parts), NETWORKS)
    ]
    return Network(
        np.hstack([fit.coefs_[0] for fit in parts]),
        np.hstack([fit.intercepts_[0] for fit in parts]),
        np.vstack(outputs) / NETWORKS,
        np.hstack([fit.intercepts_[1] for fit in parts]).reshape(NETWORKS, -1).mean(axis=0),
    )


def train_clauses(examples: list[Example], meanings: Meanings) -> dict[str, np.ndarray]:
    clauses = [clause for example in examples for clause in example.conversation.clauses]
    targets = np.vstack([example.targets for example in examples])
    groups = np.repeat(range(len(examples)), [len(example.targets) for example in examples])
    folds = list(GroupKFold(FOLDS).split(groups, groups=groups))

    all_terms = [classifier.terms_of(clause) for clause in clauses]
    vocabulary = _vocabulary(all_terms)
    # An unknown language leaves only the kinds of word.
    foreign = [{term for term in terms if not re.search(r"(?<![<\w])\w", term)} for terms in all_terms]
    words, kinds = (_term_rows(each, all_terms, vocabulary) for each in (all_terms, foreign))
    vectors = [classifier.meaning_features(clause, meanings) for clause in clauses]
    embedded = np.array([vector is not None for vector in vectors])
    width = len(vectors[embedded.argmax()])
    meaning = np.array([np.zeros(width, np.float32) if vector is None else vector for vector in vectors])

    def fit_both(rows: np.ndarray) -> tuple[tuple[np.ndarray, np.ndarray], ...]:
        known = rows[embedded[rows]]
        return fit_linear(words[rows], targets[rows], 15), fit_linear(meaning[known], targets[known], 6)

    # The network must learn from scores such as it will meet: those of clauses that the linear models have not seen.
    by_words, by_kinds, by_meaning = (np.zeros((len(clauses), len(LABELS) + len(FLAGS))) for _ in range(3))
    for seen, unseen in folds:
        (word_weights, word_bias), (meaning_weights, meaning_bias) = fit_both(seen)
        by_words[unseen], by_kinds[unseen] = (rows[unseen] @ word_weights + word_bias for rows in (words, kinds))
        by_meaning[unseen] = meaning[unseen] @ meaning_weights + meaning_bias
    by_meaning *= (embedded & classifier.is_unsettled(by_words))[:, np.newaxis]

    def context(conversations: list[ParsedConversation], *scores: np.ndarray) -> np.ndarray:
        ends = np.cumsum([len(conversation.clauses) for conversation in conversations])[:-1]
        each = zip(conversations, *(np.split(rows, ends) for rows in scores), strict=True)
        return np.vstack([classifier.context_features(*arguments) for arguments in each])

    whole = [example.conversation for example in examples]
    translated = [replace(conversation, language=replace(ENGLISH, code="other")) for conversation in whole]
    variants = {
        "with the embedding model": context(whole, by_words, by_meaning),
        "in short excerpts": context([part for each in whole for part in _excerpts(each)], by_words, by_meaning),
        "without the model": context(whole, by_words, 0 * by_meaning),
        "by kinds of word alone": context(translated, by_kinds, 0 * by_meaning),
    }

    def fit_context(rows: np.ndarray) -> Network:
        rows = rows[targets[rows, 0] >= 0]
        samples = [rows, rows, rows[::2], rows[1::2]]
        features = np.vstack([variant[sample] for variant, sample in zip(variants.values(), samples, strict=True)])
        return fit_network(features, targets[np.hstack(samples)], 48, 0.2, 14)

    seen, unseen = folds[0]
    network, unseen = fit_context(seen), unseen[targets[unseen, 0] >= 0]
    for name, rows in variants.items():
        _report(name, classifier.as_odds(network(rows[unseen])), targets[unseen], in_full=name.startswith("with "))

    (word_weights, word_bias), (meaning_weights, meaning_bias) = fit_both(np.arange(len(clauses)))
    print(f"{len(examples)} conversations, {(targets[:, 0] >= 0).sum()} clauses, {len(vocabulary)} terms")
    return {
        "words_terms": _packed(vocabulary),
        "words": word_weights,
        "words_bias": word_bias,
        "meaning": meaning_weights,
        "meaning_bias": meaning_bias,
        "common_direction": meaning[embedded, : width // 2].mean(axis=0),
        **_named("context", fit_context(np.arange(len(clauses)))),
    }


def _excerpts(conversation: ParsedConversation) -> Iterator[ParsedConversation]:
    """Its turns, a few at a time. Writers open with small talk, and the network must not learn that everyone does."""
    size = 2 + len(conversation.turns) % 3
    for start in range(0, len(conversation.turns), size):
        turns = conversation.turns[start : start + size]
        copies = {clause: replace(clause, turn=clause.turn - start) for turn in turns for clause in turn}
        for copy in copies.values():
            copy.lead_in = copies.get(copy.lead_in)
        yield replace(conversation, turns=[[copies[clause] for clause in turn] for turn in turns])


def _vocabulary(rows: list[set[str]]) -> dict[str, int]:
    counts = Counter(term for terms in rows for term in terms)
    return {term: index for index, term in enumerate(sorted(term for term in counts if counts[term] >= _RAREST))}


def _term_rows(rows: list[set[str]], whole: list[set[str]], vocabulary: dict[str, int]) -> sparse.csr_array:
    cells = [
        (1 / math.sqrt(len(whole[row])), row, vocabulary[term])
        for row, terms in enumerate(rows)
        for term in sorted(terms & vocabulary.keys())
    ]
    values, *places = zip(*cells, strict=True)
    return sparse.csr_array((values, places), shape=(len(rows), len(vocabulary)))


def _report(name: str, odds: np.ndarray, targets: np.ndarray, *, in_full: bool) -> None:
    lasting, chance = targets[:, 0] < len(LASTING), odds[:, : len(LASTING)].sum(axis=1)
    kept = chance >= 0.5
    print(f"Unseen clauses, {name}: {kept[lasting].mean():.1%} of lasting kept, {kept[~lasting].mean():.1%} of others")
    if in_full:
        guesses = odds[:, : len(LABELS)].argmax(axis=1)
        print(classification_report(targets[:, 0], guesses, target_names=LABELS, zero_division=0))
        for index, flag in enumerate(FLAGS, 1):
            print(
                f"{flag}: area under the curve {roc_auc_score(targets[:, index], odds[:, len(LABELS) + index - 1]):.3f}"
            )


def train_pairs(examples: list[Example], meanings: Meanings) -> dict[str, np.ndarray]:
    lines = [line for path in sorted((DATA / "pairs").glob("*.txt")) for line in path.read_text("utf-8").splitlines()]
    written = [[part.strip() for part in line.split(" | ")] for line in lines if line.strip()]

    def pair(old: str, new: str, is_task: bool) -> Pair:
        return Pair(
            claim_of(old, (), ENGLISH), claim_of(new, (), ENGLISH), is_task, *classifier.flags_of(new, meanings)
        )

    def is_task(label: str, old: str) -> bool:
        odds = (clause.chance("task", "assign") for clause in classifier.classified_alone(old, meanings))
        return label == "finishes" or (label == "apart" and max(odds) > 0.3)

    pairs = [(pair(old, new, is_task(label, old)), label) for label, old, new in written]
    # Most statements that share a word have nothing more to do with each other.
    for example in examples:
        said = zip(example.conversation.clauses, example.targets, strict=True)
        facts = [
            (clause, target) for clause, target in said if 0 <= target[0] < len(LASTING) and clause.language is ENGLISH
        ]
        for index, (new, (_, changes, done, _)) in enumerate(facts):
            alike = [(old, target) for old, target in facts[:index] if old.stems & new.stems and old.turn < new.turn]
            if alike and not (changes or done):
                old, target = max(alike, key=lambda item: len(item[0].stems & new.stems))
                pairs.append((pair(old.text, new.text, LABELS[target[0]] == "task"), "apart"))
    for index, (own, _) in enumerate(pairs[: len(written)]):
        others = (other for other, _ in pairs[(index + 7) % 10 : len(written) : 10])
        stranger = max(
            others, key=lambda other: sum(own.new.weights.get(stem, 0) for stem in other.old.stems(WordKind.PLAIN))
        )
        chance = replace(own, old=stranger.old, is_task=stranger.is_task)
        if index % 2 and not chance.focused.new.revalues(chance.focused.old):  # in one wiki, that would be a correction
            pairs.append((chance, "apart"))

    labels = np.array([[BEARINGS.index(label)] for _, label in pairs])
    full, bare = (
        np.array([pair_features(each, source) for each, _ in pairs], np.float32) for source in (meanings, None)
    )

    terms = [pair_terms(each) for each, _ in pairs]
    vocabulary = _vocabulary(terms)
    words, rows = _term_rows(terms, terms, vocabulary), np.arange(len(pairs))
    by_terms = np.zeros((len(pairs), len(BEARINGS)))
    folds = np.array([crc32(each.old.prose.encode()) % FOLDS for each, _ in pairs])  # an old statement may recur
    for fold in range(FOLDS):
        unseen = folds == fold
        matrix, bias = fit_linear(words[~unseen], labels[~unseen], 15)
        by_terms[unseen] = model.softmax(words[unseen] @ matrix + bias)
    full, bare = np.hstack([by_terms, full]), np.hstack([by_terms, bare])

    def fit(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return fit_linear(np.vstack([full[rows], bare[rows]]), np.vstack([labels[rows]] * 2), 0.5)

    unseen &= rows < len(written)
    matrix, bias = fit(rows[folds != fold])
    print(f"Unseen pairs, of {len(written)} written:")
    guesses = (full[unseen] @ matrix + bias).argmax(axis=1)
    print(classification_report(labels[unseen, 0], guesses, target_names=BEARINGS, zero_division=0))
    arrays = dict(zip(("pair_words", "pair_words_bias"), fit_linear(words, labels, 15), strict=True))
    return (
        arrays | dict(zip(("pairs", "pairs_bias"), fit(rows), strict=True)) | {"pair_words_terms": _packed(vocabulary)}
    )


def embed_subjects(meanings: Meanings) -> dict[str, np.ndarray]:
    topics, vectors, shelf, subject = [], [], "", ""
    for line in filter(None, (DATA / "subjects.txt").read_text(encoding="utf-8").splitlines()):
        if line.startswith("# "):
            shelf = line[2:]
        elif line.startswith("## "):
            subject = line[3:]
        else:
            name, _, rest = line.partition(": ")
            key_words, *sentences = rest.split(" | ")
            topics.append("\t".join([shelf, subject, name, key_words]))
            parts = [meanings.mean([f"{subject}: {name}", f"{name}: {key_words}"]), meanings.mean(sentences)]
            vectors.append(unit(unit(sum(parts)) - model.weights()["common_direction"]))
    return {"topics": _packed(topics), "topic_vectors": np.array(vectors).T}


def _packed(lines) -> np.ndarray:
    return np.frombuffer("\n".join(lines).encode(), np.uint8)


def _named(name: str, network: Network) -> dict[str, np.ndarray]:
    return {f"{name}_{part}": array for part, array in network._asdict().items()}


def save(arrays: dict[str, np.ndarray]) -> None:
    halved = {name: array.astype(np.float16) if array.dtype.kind == "f" else array for name, array in arrays.items()}
    np.savez_compressed(str(model.WEIGHTS), **halved)
    model.weights.cache_clear()


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)  # the networks are stopped early on purpose
    meanings = Meanings(Embedder(model.EMBEDDING_MODEL, Settings.from_environment().cache / "models"))
    examples = list(read_conversations())
    arrays = train_clauses(examples, meanings)
    save(arrays)  # the later steps use what the first has learnt
    save(arrays | train_pairs(examples, meanings) | embed_subjects(meanings))


if __name__ == "__main__":
    main()
