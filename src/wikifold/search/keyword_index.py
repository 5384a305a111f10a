"""Finds candidate passages by their words, on disk and among recent writes.

A tantivy commit takes several fsyncs. So changes wait in memory, where they are searched too, and go to disk in
batches. Nothing is lost in a crash: the change log still has them.
"""

import math
import os
import shutil
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import tantivy
from pydantic import BaseModel
from pydantic_core import from_json, to_json
from tantivy import Occur

from wikifold.base.language.terms import analyse, pack
from wikifold.search.passages import Key, LogPosition, Passage, PassagePart, Subject
from wikifold.search.query import Filters

_Test = Callable[[Passage], bool]

_MAX_PER_SUBJECT = 6  # or one long transcript would take every place
_MAX_NAME_MATCHES = 8

# Raise this with any change to the schema, to terms or to passages: indexes of another format are rebuilt.
FORMAT = 5

_MANIFEST = "manifest.json"
_WRITER_BYTES = 16_000_000
_ID_BASE = 36  # an id is kept as a number, because only numbers can be read without loading a passage


class KeywordIndex:
    """The index on disk, plus the recent changes in memory. Not thread-safe."""

    def __init__(self, folder: Path) -> None:
        self.disk = DiskIndex(folder)
        self._recent: dict[str, Sequence[Passage]] = {}
        self._outdated: set[int] = set()  # subjects whose passages on disk no longer count
        self._sequences: dict[Key, str] = {}  # the packed terms of each recent passage
        self._postings: dict[str, dict[Key, int]] = defaultdict(dict)  # how often each passage has the term

    @property
    def unsaved(self) -> int:
        """The number of passages and subjects that wait in memory."""
        return len(self._sequences) + len(self._recent)

    def replace(self, subject_id: str, passages: Sequence[Passage]) -> None:
        for old, new in zip_longest(self._recent.get(subject_id, ()), passages):
            if old == new:
                continue
            for term in set(self._sequences.pop(old.key).split()) if old else ():
                del self._postings[term][old.key]
            if new:
                key, terms = new.key, _indexed_terms(new)
                self._sequences[key] = pack(terms)
                for term, count in Counter(terms).items():
                    self._postings[term][key] = count
        self._recent[subject_id] = passages
        self._outdated.add(_subject_number(subject_id))

    def save(self, position: LogPosition) -> None:
        self.disk.write(self._recent, position)
        for buffer in (self._recent, self._outdated, self._sequences, self._postings):
            buffer.clear()

    def frequency(self, term: str) -> int:
        return self.disk.frequency(term) + len(self._postings.get(term, ()))

    def rarity(self, term: str) -> float:
        """BM25's inverse document frequency. A word that the wiki lacks counts as one that it has once."""
        size = self.disk.size + len(self._sequences) + 1
        frequency = min(max(self.frequency(term), 1), size)  # replaced passages count until their files are merged
        return math.log(1 + (size - frequency + 0.5) / (frequency + 0.5))

    def best(
        self,
        weights: Mapping[str, float],
        phrases: Sequence[Sequence[str]],
        filters: Filters,
        skipped: Collection[str],
        count: int,
    ) -> list[Passage]:
        """Return up to `count` matches from the disk and as many recent ones, leaving out the skipped subjects."""
        hits = self.disk.best(list(weights), phrases, filters, count + count // 2)
        recent = self._best_recent(weights, phrases)
        passes = partial(filters.matches_words, terms=weights, phrases=phrases) if filters.traits else filters.matches
        return self._take_saved(hits, passes, skipped, count) + _take(recent, passes, skipped, count)

    def named(self, name: str, filters: Filters, skipped: Collection[str]) -> list[Passage]:
        """Return the first passage of each subject with exactly this title or alias."""
        postings = self._postings.get(name.split()[0], {}) if name.strip() else {}
        first_passages = (self._recent[subject_id][0] for subject_id, position in sorted(postings) if position == 0)
        recent = (passage for passage in first_passages if name in passage.subject.names)
        saved = self._take_saved(self.disk.named(name, _MAX_NAME_MATCHES), filters.matches, skipped, _MAX_NAME_MATCHES)
        return saved + _take(recent, filters.matches, skipped, _MAX_NAME_MATCHES)

    def at(self, keys: Sequence[Key]) -> list[Passage]:
        saved = [key for key in keys if key[0] not in self._recent]
        recent = [self._recent[subject_id][position] for subject_id, position in keys if subject_id in self._recent]
        return recent + self.disk.at(saved) if saved else recent

    def of(self, subject_id: str) -> Sequence[Passage]:
        return self._recent[subject_id] if subject_id in self._recent else self.disk.of(subject_id)

    def _best_recent(self, weights: Mapping[str, float], phrases: Sequence[Sequence[str]]) -> Iterator[Passage]:
        scores: dict[Key, float] = defaultdict(float)
        for term, weight in ({phrase[0]: 0.0 for phrase in phrases} | dict(weights)).items():
            for key, count in self._postings.get(term, {}).items():
                scores[key] += weight * count / (count + 1)
        runs = [pack(phrase) for phrase in phrases]
        for key in sorted(scores, key=lambda key: (-scores[key], key)):
            if not runs or all(run in self._sequences[key] for run in runs):
                yield self._recent[key[0]][key[1]]

    def _take_saved(
        self, hits: Iterable[tuple[int, tantivy.DocAddress]], passes: _Test, skipped: Collection[str], count: int
    ) -> list[Passage]:
        selected: list[Passage] = []
        counts = dict.fromkeys(map(_subject_number, skipped), _MAX_PER_SUBJECT)
        for subject, address in hits:
            if subject in self._outdated or (used := counts.get(subject, 0)) == _MAX_PER_SUBJECT:
                continue
            if passes(passage := self.disk.load(address)):
                counts[subject] = used + 1
                selected.append(passage)
                if len(selected) == count:
                    break
        return selected


def _take(passages: Iterable[Passage], passes: _Test, skipped: Collection[str], count: int) -> list[Passage]:
    selected: list[Passage] = []
    counts: Counter[str] = Counter()
    for passage in passages:
        subject_id = passage.subject.id
        if subject_id not in skipped and counts[subject_id] < _MAX_PER_SUBJECT and passes(passage):
            counts[subject_id] += 1
            selected.append(passage)
            if len(selected) == count:
                break
    return selected


# A wiki's passages in tantivy, with a manifest that shows whether the files can be trusted.


def _build_schema() -> tantivy.Schema:
    """Build the schema. Every field is stored, so that `scrub` can copy a document without analysing it again."""
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("term", stored=True, tokenizer_name="whitespace")
    for field in ("key", "label", "name"):
        builder.add_text_field(field, stored=True, tokenizer_name="raw", index_option="basic")
    builder.add_unsigned_field("subject", stored=True, indexed=True, fast=True)
    builder.add_unsigned_field("day", stored=True, indexed=True)
    builder.add_bytes_field("passage", stored=True)
    return builder.build()


_SCHEMA = _build_schema()


class DamagedIndexError(OSError):
    """The index's files can't be read or written. Rebuilding it fixes that, unless the disk is at fault."""


class _Manifest(BaseModel):
    format: int = FORMAT
    position: LogPosition = LogPosition()
    checksums: dict[str, int] = {}


def _indexed_terms(passage: Passage) -> list[str]:
    """List a passage's words in order, for phrases, then its other terms. Names and headings repeat, for weight."""
    subject = passage.subject
    names = [*subject.names, subject.title_terms, subject.title_terms, subject.alias_terms, passage.heading_terms]
    words = [term for text in (passage.heading, *(part.text for part in passage.parts)) for term in analyse(text).every]
    extra = {term for part in passage.parts for term in part.terms.split()}.difference(words)
    return [*words, *sorted(extra), *"".join(names).split()]


class DiskIndex:
    """The tantivy index. Not thread-safe. tantivy verifies no checksums when it reads, so this does on opening."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        manifest = self._trusted_manifest()
        if manifest is None:
            remove(folder)
        self._manifest = manifest or _Manifest()
        with _translate_errors():
            folder.mkdir(parents=True, exist_ok=True)
            self._index = tantivy.Index(_SCHEMA, str(folder))
            self._index.config_reader("manual")
            self._searcher = self._index.searcher()
        self._stamps = self._read_stamps(map(str, self._files()))

    @property
    def position(self) -> LogPosition:
        return self._manifest.position

    @property
    def size(self) -> int:
        return self._searcher.num_docs

    def is_unmodified(self) -> bool:
        """Whether the files are as we left them. They are mapped into memory, so reading one cut short would crash."""
        try:
            return self._read_stamps(self._stamps) == self._stamps
        except OSError:
            return False

    def frequency(self, term: str) -> int:
        return self._searcher.doc_freq("term", term)

    def write(self, subjects: Mapping[str, Sequence[Passage]], position: LogPosition) -> None:
        """Replace these subjects' passages."""
        self._commit(map(_subject_query, subjects), map(_document, chain.from_iterable(subjects.values())), position)

    def scrub(self) -> None:
        """Rewrite the segments that still hold the words of replaced passages.

        The bindings can't ask for a merge, but tantivy deletes a segment once nothing in it is alive.
        """
        if stale := self._segments_with_deletions():
            addresses = [address for _, address in self._all() if address.segment_ord in stale]
            keys = [self._searcher.doc(address).get_first("key") for address in addresses]
            survivors = tantivy.Query.term_set_query(_SCHEMA, "key", keys)
            self._commit([survivors], map(self._searcher.doc, addresses), self.position)
            if self._segments_with_deletions():
                raise DamagedIndexError("replaced passages could not be scrubbed")

    def best(
        self, terms: Sequence[str], phrases: Sequence[Sequence[str]], filters: Filters, count: int
    ) -> Iterator[tuple[int, tantivy.DocAddress]]:
        """Yield the matches' subject numbers and addresses, best first by BM25. About `count` will be read."""
        # Kept a flat union when it can be: only then does tantivy skip the blocks that can't reach the top.
        clauses = [(Occur.Should, tantivy.Query.term_query(_SCHEMA, "term", term, "freq")) for term in terms]
        query = tantivy.Query.boolean_query(clauses)
        if required := [*map(_phrase_query, phrases), *_filter_queries(filters)]:
            clauses = [(Occur.Should if phrases else Occur.Must, query), *((Occur.Must, clause) for clause in required)]
            query = tantivy.Query.boolean_query(clauses)
        return self._hits(query, count)

    def named(self, name: str, count: int) -> Iterator[tuple[int, tantivy.DocAddress]]:
        """Yield the first passage of each subject that has this title or alias."""
        return self._hits(tantivy.Query.term_query(_SCHEMA, "name", name, "basic"), count)

    def at(self, keys: Sequence[Key]) -> list[Passage]:
        query = tantivy.Query.term_set_query(_SCHEMA, "key", [_key_term(key) for key in keys])
        return [self.load(address) for _, address in self._hits(query, len(keys) + 1)]

    def of(self, subject_id: str) -> list[Passage]:
        return [self.load(address) for _, address in self._hits(_subject_query(subject_id), 64)]

    def everything(self) -> Iterator[Passage]:
        return (self.load(address) for _, address in self._all())

    def load(self, address: tantivy.DocAddress) -> Passage:
        stored: Any = self._searcher.doc(address).get_first("passage")
        fields = from_json(stored, cache_strings=False)
        fields[0] = Subject._make(fields[0])
        fields[5] = list(map(PassagePart._make, fields[5]))
        fields[6] = fields[6] and PassagePart._make(fields[6])
        return Passage._make(fields)

    def _commit(
        self, deleted: Iterable[tantivy.Query], added: Iterable[tantivy.Document], position: LogPosition
    ) -> None:
        """Delete and add documents, and update the manifest. The writer's threads and memory are freed afterwards."""
        with _translate_errors():
            writer = self._index.writer(_WRITER_BYTES, 1)
            for query in deleted:
                writer.delete_documents_by_query(query)
            for document in added:
                writer.add_document(document)
            writer.commit()
            writer.wait_merging_threads()
            self._index.reload()
            self._searcher = self._index.searcher()
            # Only the JSON files ever change; a segment's are written once.
            unchanged = {
                name: checksum for name, checksum in self._manifest.checksums.items() if not name.endswith("json")
            }
            checksums = {file.name: unchanged.get(file.name) or _checksum(file) for file in self._files()}
            self._manifest = _Manifest(position=position, checksums=checksums)
            (self._folder / _MANIFEST).write_text(self._manifest.model_dump_json(), encoding="utf-8")
            self._stamps = self._read_stamps(map(str, self._files()))

    def _segments_with_deletions(self) -> set[int]:
        segments = from_json((self._folder / "meta.json").read_bytes())["segments"]
        return {number for number, segment in enumerate(segments) if segment["deletes"]}

    def _all(self) -> Iterator[tuple[int, tantivy.DocAddress]]:
        return self._hits(tantivy.Query.all_query(), self.size + 1)

    def _hits(self, query: tantivy.Query, count: int) -> Iterator[tuple[int, tantivy.DocAddress]]:
        offset = 0
        while True:
            addresses = [address for _, address in self._searcher.search(query, count, False, offset=offset).hits]
            subjects: Any = self._searcher.fast_field_values("subject", addresses)
            yield from zip(subjects, addresses, strict=True)
            if len(addresses) < count:
                return
            offset, count = offset + count, count * 4

    def _trusted_manifest(self) -> _Manifest | None:
        try:
            manifest = _Manifest.model_validate_json((self._folder / _MANIFEST).read_bytes())
            intact = manifest.checksums == {file.name: _checksum(file) for file in self._files()}
        except (OSError, ValueError):
            return None
        return manifest if intact and manifest.format == FORMAT else None

    def _files(self) -> list[Path]:
        return [file for file in self._folder.iterdir() if file.name != _MANIFEST and file.suffix != ".lock"]

    @staticmethod
    def _read_stamps(files: Iterable[str]) -> dict[str, tuple[int, int]]:
        stats = {file: os.stat(file) for file in files}  # noqa: PTH116 - on every search, and Path doubles its cost
        return {file: (stat.st_size, stat.st_mtime_ns) for file, stat in stats.items()}


def _subject_number(subject_id: str) -> int:
    return int(subject_id, _ID_BASE)


def remove(folder: Path) -> None:
    if folder.is_dir():
        shutil.rmtree(folder, ignore_errors=True)
    else:
        folder.unlink(missing_ok=True)


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:  # tantivy reports everything as ValueError
        raise DamagedIndexError(str(error)) from error


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _key_term(key: Key) -> str:
    return f"{key[0]}:{key[1]}"


def _document(passage: Passage) -> tantivy.Document:
    document = tantivy.Document()
    document.add_text("term", " ".join(_indexed_terms(passage)))
    document.add_text("key", _key_term(passage.key))
    document.add_unsigned("subject", _subject_number(passage.subject.id))
    document.add_bytes("passage", to_json(passage))
    for label in passage.labels:
        document.add_text("label", label)
    for name in passage.subject.names if passage.position == 0 else ():
        document.add_text("name", name)
    for day in {part.day for part in passage.parts}:
        document.add_unsigned("day", day)
    return document


def _subject_query(subject_id: str) -> tantivy.Query:
    return tantivy.Query.term_query(_SCHEMA, "subject", _subject_number(subject_id), "basic")


def _phrase_query(terms: Sequence[str]) -> tantivy.Query:
    if len(terms) == 1:
        return tantivy.Query.term_query(_SCHEMA, "term", terms[0], "freq")
    return tantivy.Query.phrase_query(_SCHEMA, "term", list(terms))


def _filter_queries(filters: Filters) -> list[tantivy.Query]:
    queries = [tantivy.Query.term_query(_SCHEMA, "label", label, "basic") for label in filters.index_labels]
    if filters.is_dated:
        bounds = (filters.since, filters.until)
        queries.append(
            tantivy.Query.range_query(_SCHEMA, "day", tantivy.FieldType.Unsigned, *bounds, use_inverted_index=True)
        )
    return [tantivy.Query.const_score_query(query, 0) for query in queries]
