"""The steps of `wikifold export` and `wikifold sync`. Apart from the commands, so that `--help` loads none of it."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn

from filelock import FileLock

from wikifold.base.errors import (
    ConflictError,
    InternalError,
    InvalidInputError,
    NotFoundError,
    SetupError,
    WikifoldError,
)
from wikifold.base.settings import SettingError, Settings
from wikifold.base.text import digest, plural
from wikifold.cli.output import describe_error, say, show, warn
from wikifold.client.rest import ServiceClient
from wikifold.client.sync.disk import Disk
from wikifold.client.sync.git import Repository
from wikifold.client.sync.state import SyncOutcome, read_manifest
from wikifold.client.sync.syncing import SyncedFolder
from wikifold.features.vault.counts import in_words

DRIFT, SECRET, PUSH_FAILED, FAILED = 1, 2, 3, 4

_POLL_SECONDS = 0.5
_REST_PER_SCAN = 10  # times as long as the scan took, so that watching a large folder takes little of a core


@dataclass(frozen=True)
class Options:
    watch: bool
    git: bool
    push: bool
    check: bool
    yes: bool
    as_json: bool


def export(folder: Path, wiki: str, *, yes: bool, as_json: bool) -> int:
    service, disk = ServiceClient(), Disk(folder)
    wiki_id = service.wiki_id(wiki)
    disk.root.mkdir(parents=True, exist_ok=True)
    with _alone(disk):
        run = SyncedFolder(disk, service, wiki_id, confirmed=yes)
        if run.manifest.wiki_id not in (None, wiki_id):
            raise ConflictError(f"{folder} holds an export of another wiki. Choose another folder.")
        outcome = run.export()
    kinds = [entry.kind for entry in run.manifest.files.values()]
    counts = {"pages": kinds.count("page"), "transcripts": kinds.count("transcript")}
    held = f"{plural(counts['pages'], 'page')} and {plural(counts['transcripts'], 'transcript')}"
    result = outcome.model_dump(exclude={"conflicts"}) | {"counts": counts, "folder": str(disk.root)}
    show(as_json, result, f"{folder} has {held}. {_files_in_words(outcome)}.")
    warn(*outcome.notices, *outcome.problems)
    return bool(outcome.problems)


def sync(folder: Path, wiki: str | None, options: Options) -> int:
    """Errors are caught here, since their usual exit code would be taken for drift."""
    try:
        service, disk = ServiceClient(), Disk(folder)
        wiki_id = _wiki_of(service, disk, wiki, make=not options.check)
        if options.check:
            return _check(service, disk, wiki_id, as_json=options.as_json)
        disk.root.mkdir(parents=True, exist_ok=True)
        if options.watch:
            _watch(service, disk, wiki_id, options)
        return _sync_once(service, disk, wiki_id, options, set())
    except (WikifoldError, SettingError, OSError) as error:
        warn(describe_error(error))
    return FAILED


def _wiki_of(service: ServiceClient, disk: Disk, name: str | None, *, make: bool) -> str:
    manifest = read_manifest(disk) if disk.root.is_dir() else None
    remembered = manifest.wiki_id if manifest else None
    if not (name or remembered):
        raise InvalidInputError(f"{disk.root} has not been synced before, or was emptied. Name its wiki with --wiki.")
    own = named = None
    with suppress(NotFoundError):
        own = service.wiki_id(remembered) if remembered else None
    if name is None:
        if own is None:
            raise NotFoundError("The folder's wiki is not on this service. Name one with --wiki to sync it there.")
        return own
    with suppress(NotFoundError):
        named = service.wiki_id(name)
    if own and named != own and manifest and manifest.files:
        raise ConflictError(
            f"{disk.root} belongs to another wiki. Leave out --wiki, or copy it with `wikifold import`."
        )
    return named or (service.wiki_id_or_new(name) if make else service.wiki_id(name))


def _check(service: ServiceClient, disk: Disk, wiki_id: str, *, as_json: bool) -> int:
    drift, problems = [f"{disk.root} is missing"], []
    if disk.root.is_dir():
        run = SyncedFolder(disk, service, wiki_id)
        drift, problems = run.drift(), run.outcome.problems
    show(as_json, {"wiki_id": wiki_id, "drift": drift, "problems": problems}, "\n".join(drift) or "They are the same.")
    warn(*problems)
    return DRIFT if drift else FAILED if problems else 0


def _sync_once(service: ServiceClient, disk: Disk, wiki_id: str, options: Options, said: set[str]) -> int:
    """`said` holds the last round's warnings, which a watch does not repeat."""
    commits, secrets, push_failure = 0, list[str](), ""
    with _alone(disk):
        repository = Repository(disk) if options.git else None
        run = SyncedFolder(disk, service, wiki_id, confirmed=options.yes)
        outcome = run.sync()
        if repository:
            committed = repository.commit(run.manifest, outcome)
            commits, secrets = committed.commits, committed.secrets
            try:
                if options.push and not secrets:
                    repository.push()
            except SetupError as error:
                push_failure = f"The commits were not pushed. {error}"
    outcome.problems += (
        f"{place}: it holds a secret or private text, so it was not committed. Take that out." for place in secrets
    )
    outcome.problems += [push_failure] * bool(push_failure)

    taken = {name: count for name, count in outcome.counts.items() if name != "unchanged"}
    parts = [f"Into the wiki: {in_words(taken).lower()}"] * any(taken.values())
    parts += [_files_in_words(outcome)] * bool(outcome.written or outcome.removed)
    parts += [plural(commits, "commit")] * bool(commits)
    result = outcome.model_dump() | {"commits": commits}
    if not options.watch:
        show(options.as_json, result, ". ".join(parts or ["Nothing to do"]) + ".")
    elif parts:
        say(json.dumps(result) if options.as_json else ". ".join(parts) + ".")
    warnings = [*outcome.notices, *outcome.problems]
    warn(*(f"Conflict in {one}" for one in outcome.conflicts), *(one for one in warnings if one not in said))
    said.clear()
    said.update(warnings)
    return SECRET if secrets else PUSH_FAILED if push_failure else FAILED if outcome.problems else 0


def _watch(service: ServiceClient, disk: Disk, wiki_id: str, options: Options) -> NoReturn:
    """Polls, because change notices are lost on network and synced folders. A sync waits for the files to be still."""
    warn("Watching. Ctrl-C stops.")
    said: set[str] = set()
    seen = synced = None
    trouble = ""
    while True:
        rest = _POLL_SECONDS
        try:
            started = time.monotonic()
            files = disk.scan().files
            rest = max(rest, (time.monotonic() - started) * _REST_PER_SCAN)
            state = (files, service.call("GET", f"/wikis/{wiki_id}/position"))
            if state != synced and (synced is None or files == seen):
                _sync_once(service, disk, wiki_id, options, said)
                options = replace(options, yes=False)  # it answers only for what was there at the start
                synced = state  # its own writes bring one more round, which finds whatever was edited meanwhile
            seen, trouble = files, ""
        except (SetupError, InternalError, InvalidInputError, OSError) as error:
            if (reason := describe_error(error)) != trouble:
                warn(f"{reason} Syncing goes on once that is mended.")
            trouble, rest = reason, 4 * _POLL_SECONDS
        time.sleep(rest)


@contextmanager
def _alone(disk: Disk) -> Iterator[None]:
    """One run at a time for each folder. The lock is kept outside it, where no git or cloud drive copies it."""
    locks = Settings.from_environment().home / "locks"
    locks.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(locks / digest(ascii(str(disk.root)))):
        yield


def _files_in_words(outcome: SyncOutcome) -> str:
    removed = f", {len(outcome.removed):,} removed" if outcome.removed else ""
    return f"{plural(len(outcome.written), 'file')} written{removed}"
