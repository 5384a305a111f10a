"""Turns Wikifold's links into ones that work in a folder, and a folder's links into Wikifold's."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from posixpath import dirname, join, normpath
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from sqlalchemy import select
from sqlmodel import Session, col

from wikifold.base.text import ID_PATTERN, name_key
from wikifold.base.vocabulary import PageType, StoredPageStatus
from wikifold.markdown.compose import escape, map_prose
from wikifold.markdown.links import HEADING_IN_LINK, Ref, refs_in
from wikifold.store.tables import Alias, Page
from wikifold.wiki.files.manifest import FileEntry, stem_of

_EXTENSION = re.compile(r"\.(?:md|markdown)$", re.IGNORECASE)
_RELATIVE_PREFIX = re.compile(r"\A(?:\.{0,2}/)+")
_NOT_A_FILE = re.compile(r"[A-Za-z][\w+.-]*:|//|#")
_TRANSCRIPT_FILE = re.compile(rf"(?:^|/)(?i:raw)/\d{{4}}-\d\d-\d\d-(?:[^/]*-)?({ID_PATTERN})\.md$")
_UNSAFE_IN_ADDRESS = re.compile(r"""[\s()<>%#?&|\\"'\[\]:]""")
_QUOTED_WIKILINK = re.compile(r'(?<=")\[\[[^"\\\n]{1,600}?\]\](?=")')
_FITS_A_WIKILINK = re.compile(r"[^\[\]|*`\\]+")

REF = re.compile(rf"(?<![A-Za-z0-9])(Page|Transcript|Wiki):({ID_PATTERN})(?:#m(\d{{1,9}}))?(?![A-Za-z0-9])")
MAY_HOLD_CODE = re.compile(r"`|~~~|    |\t")
# Stands for the bar of `[[target|label]]` until it is known whether its line is a table's row.
_BAR = "\x00"

_LINK = re.compile(
    r"\[\[(?P<name>[^\[\]|\n]{1,300}?)(?:\\?\|(?P<label>[^\[\]\n]{1,300}))?\]\](?!\()"
    r"|\]\((?P<address><[^<>\n]{1,2000}>|(?:[^\s()]|\([^\s()]{0,200}\)){1,2000}+)(?: \"(?P<title>[^\"\n]{0,300})\")?\)"
    rf"|(?<!\]: ){REF.pattern}"
)
_DEFINITION = re.compile(r"^( {0,3}\[[^\[\]\n]{1,300}\]: )(\S+)", re.MULTILINE)
_LINK_MARKERS = ("[[", "](", "]: ", "Page:", "Transcript:", "Wiki:")


# Finding links in Markdown source, so that they can be replaced while every other byte, and every line, stays.


class FoundLink(NamedTuple):
    """`[[target#anchor|label]]`, the end `](target "label")` of a Markdown link, or a bare `Page:<id>`."""

    form: Literal["wikilink", "address", "bare"]
    target: str
    label: str = ""
    anchor: str = ""


Replacer = Callable[[FoundLink], str | None]


def replace_links(text: str, replacement: Replacer) -> str:
    """Replace each link outside code, unless `replacement` returns None for it.

    For an address, only what stands between the parentheses is replaced.
    """
    if not any(marker in text for marker in _LINK_MARKERS):
        return text

    def link(match: re.Match[str]) -> str:
        if name := match["name"]:
            target = HEADING_IN_LINK.sub("", name)
            return (
                replacement(FoundLink("wikilink", target.strip(), match["label"] or "", name[len(target) :]))
                or match[0]
            )
        if address := match["address"]:
            new = replacement(FoundLink("address", address.strip("<>"), match["title"] or ""))
            return f"]({new})" if new else match[0]
        return replacement(FoundLink("bare", match[0])) or match[0]

    def definition(match: re.Match[str]) -> str:
        return match[1] + (replacement(FoundLink("address", match[2])) or match[2])

    replaced = _LINK.sub(link, text)
    if replaced != text and MAY_HOLD_CODE.search(text):  # only then is it worth parsing
        replaced = map_prose(text, lambda prose: _LINK.sub(link, prose))
    if "]: " in replaced:
        replaced = _DEFINITION.sub(definition, replaced)
    if _BAR not in replaced:
        return replaced
    return "\n".join(
        line.replace(_BAR, r"\|" if line.lstrip("> ")[:1] == "|" else "|") for line in replaced.split("\n")
    )


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


# Turns Wikifold's links into ones that work in a folder.


class LinkResolver:
    """Translates links for one folder, from where its files are and which page each name leads to."""

    def __init__(
        self,
        wiki_id: str,
        files: Mapping[str, FileEntry],
        names: dict[str, str],
        merged: Mapping[str, str],
        other_paths: Iterable[str] = (),
    ) -> None:
        self.files = files
        self._wiki_id, self._names, self._merged, self._other_paths = wiki_id, names, merged, other_paths
        # A link to a page that is only now being made can stay as it was written: the page gets the name instead.
        self.new_pages: Collection[str] = ()
        self.new_names: dict[str, list[str]] = defaultdict(list)
        self.transcript_ids: Callable[[str], str] = lambda folder_id: folder_id

    def to_folder(self, text: str, path: str) -> str:
        """Turn the wiki's links into ones that work in the file at `path`."""
        return replace_links(text, partial(self._link_to_folder, path))

    def properties_to_folder(self, properties: str, path: str) -> str:
        """Translate the wikilinks in front matter. Obsidian follows only those in double quotes."""
        return _QUOTED_WIKILINK.sub(lambda link: self.to_folder(link[0], path), properties)

    def to_wiki(self, text: str, path: str, linked: Mapping[str, bool] | None = None) -> str:
        """Turn the links of the file at `path` into the wiki's.

        `linked` has the ids that the text had before an edit, and whether each stood bare, as it then will again.
        """
        return replace_links(text, partial(self._link_to_wiki, path, linked or {}))

    def to_wiki_edited(self, text: str, path: str, original: str) -> str:
        """Like `to_wiki`, for an edited copy of `to_folder(original)`.

        Different links of the wiki's can look alike in a file, so unedited lines are taken from `original`.
        """
        original_lines: dict[str, deque[str]] = defaultdict(deque)
        for shown, line in zip(self.to_folder(original, path).split("\n"), original.split("\n"), strict=True):
            original_lines[shown].append(line)
        linked = dict(
            sorted((ref[2], original[ref.start() - 1 : ref.start()] != "(") for ref in REF.finditer(original))
        )
        lines = zip(text.split("\n"), self.to_wiki(text, path, linked).split("\n"), strict=True)
        return "\n".join(original_lines[shown].popleft() if original_lines[shown] else line for shown, line in lines)

    def wikilink(self, page_id: str) -> str:
        target, title = self._target(page_id), self.files[page_id].title
        return (
            f"[[{target}{_BAR}{title}]]" if target != title and _FITS_A_WIKILINK.fullmatch(title) else f"[[{target}]]"
        )

    # From the wiki to the folder

    def _link_to_folder(self, path: str, link: FoundLink) -> str | None:
        if link.form == "wikilink":
            page_id = self._names.get(name_key(link.target), "")
            if page_id not in self.files or self._is_unmistakable(link.target, page_id):
                return None
            return f"[[{self._target(page_id)}{link.anchor}{_BAR}{link.label or link.target + link.anchor}]]"
        if not (ref := REF.fullmatch(link.target)):
            return None
        kind, target, message = ref.groups()
        key = "index" if target == self._wiki_id else self._merged.get(target, target)
        if (entry := self.files.get(key)) is None:
            return None
        anchor = f"#m{message}" if message else link.label if link.label.startswith("#") else ""
        address = _relative_address(path, entry.path) + anchor
        if link.form == "address":
            return f'{address} "{link.label}"' if link.label and link.label != anchor else address
        return self.wikilink(key) if kind == "Page" else f"[{escape(entry.title).replace('|', '-')}]({address})"

    def _is_unmistakable(self, target: str, page_id: str) -> bool:
        path = self.files[page_id].path
        return target.lower() in (self._target(page_id).lower(), _EXTENSION.sub("", path).lower(), path.lower())

    def _target(self, page_id: str) -> str:
        path = self.files[page_id].path
        stem = stem_of(path)
        if not path.endswith(".md"):
            return path
        return stem if self._stem_counts[name_key(stem)] == 1 else path.removesuffix(".md")

    @cached_property
    def _stem_counts(self) -> Counter[str]:
        paths = {*self._other_paths, *(entry.path for entry in self.files.values())}
        return Counter(name_key(stem_of(path)) for path in paths if path.endswith(".md"))

    # From the folder to the wiki

    def _link_to_wiki(self, path: str, linked: Mapping[str, bool], link: FoundLink) -> str | None:
        if link.form == "wikilink":
            return self._wikilink_to_wiki(path, linked, link)
        if link.form == "bare" or _NOT_A_FILE.match(link.target):
            return None
        target, _, anchor = link.target.partition("#")
        key = self._find(unquote(target), path, nearby_first=True)
        # A file that was left alone, because it had been edited, may lead to a page's former name.
        former = self._names.get(name_key(stem_of(unquote(target)))) if linked else None
        key = key or (former if former in linked and former in self.files else None)
        kind = self.files[key].kind if key else None
        title = f' "{link.label}"' if link.label else ""
        if kind == "page":
            heading = quote(unquote(anchor))
            return f"Page:{key}" + (title or (f' "#{heading}"' if anchor else ""))
        if kind == "index":
            return f"Wiki:{self._wiki_id}{title}"
        if kind is None and (match := _TRANSCRIPT_FILE.search(target)):
            key, kind = self.transcript_ids(match[1]), "transcript"
        message = f"#{anchor}" if re.fullmatch(r"m\d{1,9}", anchor) else ""
        return f"Transcript:{key}{message}{title}" if kind == "transcript" else None

    def _wikilink_to_wiki(self, path: str, linked: Mapping[str, bool], link: FoundLink) -> str | None:
        page_id = self._find(link.target, path, nearby_first=False) or self._names.get(name_key(link.target), "")
        if page_id not in self.files or self.files[page_id].kind != "page":
            return None
        if linked.get(page_id) and not link.anchor and link.label in ("", self.files[page_id].title):
            return f"Page:{page_id}"
        if self._answers_to(page_id, link.target):
            return None
        entry, label = self.files[page_id], link.label or link.target + link.anchor
        if not link.anchor and self._names.get(name_key(label)) == page_id and _is_linkable(label):
            return f"[[{label}]]"
        for name in (entry.title, _EXTENSION.sub("", entry.path)):
            if self._answers_to(page_id, name):
                return f"[[{name}{link.anchor}{_BAR}{label}]]"
        return f"[{escape(label)}](Page:{page_id})"

    def _answers_to(self, page_id: str, name: str) -> bool:
        key = name_key(name)
        if not _is_linkable(name):
            return False
        if key not in self._names and page_id in self.new_pages:
            self._names[key] = page_id
            self.new_names[page_id].append(name)
        return self._names.get(key) == page_id

    def _find(self, target: str, path: str, *, nearby_first: bool) -> str | None:
        """The key of a link's file, found as Obsidian does: by path, or else by the path's end, nearest first."""
        name = name_key(_EXTENSION.sub("", target))
        nearby = normpath(join(name_key(dirname(path)), name))
        for candidate in (nearby, name) if nearby_first or "/" not in name else (name, nearby):
            if key := self._by_path.get(candidate.lstrip("/")):
                return key
        return self._by_ending.get(
            _RELATIVE_PREFIX.sub("", name)
        )  # the file with the link may have moved since it was written

    @cached_property
    def _by_path(self) -> dict[str, str]:
        return {name_key(_EXTENSION.sub("", entry.path)): key for key, entry in self.files.items()}

    @cached_property
    def _by_ending(self) -> dict[str, str]:
        keys: dict[str, str] = {}
        for path, key in sorted(self._by_path.items(), key=lambda item: (item[0].count("/"), item[0])):
            parts = path.split("/")
            for start in range(len(parts)):
                keys.setdefault("/".join(parts[start:]), key)
        return keys


def _relative_address(source: str, target: str) -> str:
    same_folder = dirname(source) == dirname(target)
    relative = target.rpartition("/")[2] if same_folder else "../" * source.count("/") + target
    return _UNSAFE_IN_ADDRESS.sub(lambda character: quote(character[0]), relative)


def _is_linkable(name: str) -> bool:
    """Whether Wikifold parses `[[name]]` as a wikilink. It takes `[[__init__]]` for bold text."""
    return not re.search(r"[\[\]|#*_`\\<&~:]", name) or refs_in(f"[[{name}]]") == [Ref("Title", name_key(name))]


# All of a wiki's pages by id and by name, read at once: a folder has too many links to look each one up.


class DirectoryEntry(NamedTuple):
    id: str
    title: str
    title_key: str
    type: PageType
    status: StoredPageStatus
    shelf: str
    summary: str
    created_at: datetime
    revision: int
    merged_into: str | None


@dataclass(frozen=True)
class PageDirectory:
    pages: dict[str, DirectoryEntry]  # pages that are neither deleted nor merged, oldest first
    merged: dict[str, str]  # from each merged page's id to its successor's
    aliases: list[tuple[str, str]]  # each alias's key and page id

    def names(self, *new_pages: DirectoryEntry) -> dict[str, str]:
        """Map each name's key to the page that `[[name]]` leads to, by the same rules as `pages.lookup`."""
        newest_first = sorted([*self.pages.values(), *new_pages], key=lambda page: page.created_at, reverse=True)
        return dict(self.aliases) | {page.title_key: page.id for page in newest_first}


def read_directory(session: Session, wiki_id: str) -> PageDirectory:
    query = select(*(getattr(Page, name) for name in DirectoryEntry._fields)).where(col(Page.wiki_id) == wiki_id)
    rows = session.connection().execute(query.order_by(col(Page.created_at), col(Page.id)))
    all_pages = {row.id: DirectoryEntry(*row) for row in rows}
    pages = {page.id: page for page in all_pages.values() if not page.merged_into and page.status != "deleted"}
    merged = {}
    for page in all_pages.values():
        successor = page
        while successor.merged_into:
            successor = all_pages[successor.merged_into]
        if successor is not page:
            merged[page.id] = successor.id
    alias_query = (
        select(col(Alias.key), col(Alias.page_id)).where(col(Alias.wiki_id) == wiki_id).order_by(col(Alias.id))
    )
    aliases = (
        (key, merged.get(page_id, page_id)) for key, page_id in session.connection().execute(alias_query) if page_id
    )
    return PageDirectory(pages, merged, [(key, page_id) for key, page_id in aliases if page_id in pages])
