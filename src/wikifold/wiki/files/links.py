"""Turns Wikifold's links into ones that work in a folder, and a folder's links into Wikifold's."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property, partial
from posixpath import dirname, join, normpath
from urllib.parse import quote, unquote

from wikifold.base.text import ID_PATTERN, name_key
from wikifold.markdown.compose import escape
from wikifold.markdown.links import Ref, refs_in
from wikifold.wiki.files.link_syntax import BAR, REF, FoundLink, replace_links
from wikifold.wiki.files.manifest import FileEntry
from wikifold.wiki.files.names import stem_of

_EXTENSION = re.compile(r"\.(?:md|markdown)$", re.IGNORECASE)
_RELATIVE_PREFIX = re.compile(r"\A(?:\.{0,2}/)+")
_NOT_A_FILE = re.compile(r"[A-Za-z][\w+.-]*:|//|#")
_TRANSCRIPT_FILE = re.compile(rf"(?:^|/)(?i:raw)/\d{{4}}-\d\d-\d\d-(?:[^/]*-)?({ID_PATTERN})\.md$")
_UNSAFE_IN_ADDRESS = re.compile(r"""[\s()<>%#?&|\\"'\[\]:]""")
_QUOTED_WIKILINK = re.compile(r'(?<=")\[\[[^"\\\n]{1,600}?\]\](?=")')
_FITS_A_WIKILINK = re.compile(r"[^\[\]|*`\\]+")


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
        return f"[[{target}{BAR}{title}]]" if target != title and _FITS_A_WIKILINK.fullmatch(title) else f"[[{target}]]"

    # From the wiki to the folder

    def _link_to_folder(self, path: str, link: FoundLink) -> str | None:
        if link.form == "wikilink":
            page_id = self._names.get(name_key(link.target), "")
            if page_id not in self.files or self._is_unmistakable(link.target, page_id):
                return None
            return f"[[{self._target(page_id)}{link.anchor}{BAR}{link.label or link.target + link.anchor}]]"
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
                return f"[[{name}{link.anchor}{BAR}{label}]]"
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
