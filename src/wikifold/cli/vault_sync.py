"""The steps of `wikifold export` and `wikifold sync`, kept apart from the commands so that `--help` stays fast."""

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
from wikifold.cli.common import describe_error, say, show, wants_json, warn
from wikifold.client.rest import ServiceClient
from wikifold.client.sync.disk import Disk, SyncOutcome, read_manifest
from wikifold.client.sync.folder import Repository, SyncedFolder
from wikifold.features.vault.counts import describe_folder_counts

DRIFT, SECRET, PUSH_FAILED, FAILED = 1, 2, 3, 4

_POLL_SECONDS = 0.5
_PAUSE_PER_SCAN = 10  # times as long as the scan took, so that watching a large folder takes little of a core


@dataclass(frozen=True)
class Options:
    watch: bool
    git: bool
    push: bool
    check: bool
    yes: bool


def export(folder: Path, wiki: str, *, yes: bool) -> int:
    service, disk = ServiceClient(), Disk(folder)
    wiki_id = service.wiki_id(wiki)
    disk.root.mkdir(parents=True, exist_ok=True)
    with _lock_folder(disk):
        synced_folder = SyncedFolder(disk, service, wiki_id, confirmed=yes)
        if synced_folder.manifest.wiki_id not in (None, wiki_id):
            raise ConflictError(f"{folder} holds an export of another wiki. Choose another folder.")
        outcome = synced_folder.export()
    kinds = [entry.kind for entry in synced_folder.manifest.files.values()]
    counts = {"pages": kinds.count("page"), "transcripts": kinds.count("transcript")}
    contents = f"{plural(counts['pages'], 'page')} and {plural(counts['transcripts'], 'transcript')}"
    result = outcome.model_dump(exclude={"conflicts"}) | {"counts": counts, "folder": str(disk.root)}
    show(result, f"{folder} has {contents}. {_files_in_words(outcome)}.")
    warn(*outcome.notices, *outcome.problems)
    return bool(outcome.problems)


def sync(folder: Path, wiki: str | None, options: Options) -> int:
    """Sync a folder and return the exit code. Errors are caught here, since their usual code would mean drift."""
    try:
        service, disk = ServiceClient(), Disk(folder)
        wiki_id = _resolve_wiki_id(service, disk, wiki, create=not options.check)
        if options.check:
            return _check(service, disk, wiki_id)
        disk.root.mkdir(parents=True, exist_ok=True)
        if options.watch:
            _watch(service, disk, wiki_id, options)
        return _sync_once(service, disk, wiki_id, options, set())
    except (WikifoldError, SettingError, OSError) as error:
        warn(describe_error(error))
    return FAILED


def _resolve_wiki_id(service: ServiceClient, disk: Disk, name: str | None, *, create: bool) -> str:
    manifest = read_manifest(disk) if disk.root.is_dir() else None
    remembered = manifest.wiki_id if manifest else None
    if not (name or remembered):
        raise InvalidInputError(f"{disk.root} has not been synced before, or was emptied. Name its wiki with --wiki.")
    folder_wiki_id = named_wiki_id = None
    with suppress(NotFoundError):
        folder_wiki_id = service.wiki_id(remembered) if remembered else None
    if name is None:
        if folder_wiki_id is None:
            raise NotFoundError("The folder's wiki is not on this service. Name one with --wiki to sync it there.")
        return folder_wiki_id
    with suppress(NotFoundError):
        named_wiki_id = service.wiki_id(name)
    if folder_wiki_id and named_wiki_id != folder_wiki_id and manifest and manifest.files:
        raise ConflictError(
            f"{disk.root} belongs to another wiki. Leave out --wiki, or copy it with `wikifold import`."
        )
    return named_wiki_id or (service.wiki_id_or_new(name) if create else service.wiki_id(name))


def _check(service: ServiceClient, disk: Disk, wiki_id: str) -> int:
    drift, problems = [f"{disk.root} is missing"], []
    if disk.root.is_dir():
        synced_folder = SyncedFolder(disk, service, wiki_id)
        drift, problems = synced_folder.drift(), synced_folder.outcome.problems
    show({"wiki_id": wiki_id, "drift": drift, "problems": problems}, "\n".join(drift) or "They are the same.")
    warn(*problems)
    return DRIFT if drift else FAILED if problems else 0


def _sync_once(service: ServiceClient, disk: Disk, wiki_id: str, options: Options, last_warnings: set[str]) -> int:
    """Sync, commit and push once, and return the exit code. Warnings in `last_warnings` are not repeated."""
    commits, secrets, push_failure = 0, list[str](), ""
    with _lock_folder(disk):
        repository = Repository(disk) if options.git else None
        synced_folder = SyncedFolder(disk, service, wiki_id, confirmed=options.yes)
        outcome = synced_folder.sync()
        if repository:
            committed = repository.commit(synced_folder.manifest, outcome)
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

    imported = {name: count for name, count in outcome.counts.items() if name != "unchanged"}
    parts = [f"Into the wiki: {describe_folder_counts(imported).lower()}"] * any(imported.values())
    parts += [_files_in_words(outcome)] * bool(outcome.written or outcome.removed)
    parts += [plural(commits, "commit")] * bool(commits)
    result = outcome.model_dump() | {"commits": commits}
    if not options.watch:
        show(result, ". ".join(parts or ["Nothing to do"]) + ".")
    elif parts:
        say(json.dumps(result) if wants_json() else ". ".join(parts) + ".")
    warnings = [*outcome.notices, *outcome.problems]
    warn(
        *(f"Conflict in {conflict}" for conflict in outcome.conflicts),
        *(warning for warning in warnings if warning not in last_warnings),
    )
    last_warnings.clear()
    last_warnings.update(warnings)
    return SECRET if secrets else PUSH_FAILED if push_failure else FAILED if outcome.problems else 0


def _watch(service: ServiceClient, disk: Disk, wiki_id: str, options: Options) -> NoReturn:
    """Sync whenever either side changes, once the files have stopped changing.

    It polls, because file system notifications are lost on network and synced folders.
    """
    warn("Watching. Ctrl-C stops.")
    last_warnings: set[str] = set()
    last_files = synced_state = None
    last_error = ""
    while True:
        pause = _POLL_SECONDS
        try:
            started = time.monotonic()
            files = disk.scan().files
            pause = max(pause, (time.monotonic() - started) * _PAUSE_PER_SCAN)
            state = (files, service.call("get_position", wiki=wiki_id))
            if state != synced_state and (synced_state is None or files == last_files):
                _sync_once(service, disk, wiki_id, options, last_warnings)
                options = replace(options, yes=False)  # --yes covers only the first round
                synced_state = state  # its own writes bring one more round, which finds whatever was edited meanwhile
            last_files, last_error = files, ""
        except (SetupError, InternalError, InvalidInputError, OSError) as error:
            if (reason := describe_error(error)) != last_error:
                warn(f"{reason} Syncing goes on once that is fixed.")
            last_error, pause = reason, 4 * _POLL_SECONDS
        time.sleep(pause)


@contextmanager
def _lock_folder(disk: Disk) -> Iterator[None]:
    """Allow one run at a time for each folder. The lock file is outside it, where no git or cloud drive copies it."""
    locks = Settings.from_environment().home / "locks"
    locks.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(locks / digest(ascii(str(disk.root)))):
        yield


def _files_in_words(outcome: SyncOutcome) -> str:
    removed = f", {len(outcome.removed):,} removed" if outcome.removed else ""
    return f"{plural(len(outcome.written), 'file')} written{removed}"
