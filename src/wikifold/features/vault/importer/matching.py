"""Matches files to pages: by where the folder last had them, by the ids in them, or by an earlier import."""

from collections import defaultdict
from posixpath import basename

from wikifold.base.text import digest, name_key
from wikifold.features.vault.importer.transaction import EXPORTS, FileOrigin, ImportTransaction
from wikifold.features.vault.importer.upload import PageFile, Upload
from wikifold.wiki.files.manifest import FileEntry


def tracked_pages(upload: Upload) -> dict[str, str]:
    """Map each file's path to the id that the folder knows its page by. A copy of a file is another page."""
    entries = {key: entry for key, entry in upload.manifest.files.items() if entry.kind == "page"}
    page_ids = {file.path: upload.keys[file.path] for file in upload.pages if file.path in upload.keys}
    moves = _moves_among_names_in_use(upload, entries)
    moved = set(moves.values())
    page_ids = {path: key for path, key in page_ids.items() if key not in moved} | moves
    missing = upload.missing
    claimed = (upload.manifest.files.keys() - missing) | moved
    unmatched = [file for file in upload.pages if file.path not in page_ids]
    for file in unmatched:
        if file.note.page_id and file.note.page_id not in claimed:
            page_ids[file.path] = file.note.page_id
            claimed.add(file.note.page_id)
    # A person's own file has no id in it. It has moved if its content, or else its name, turns up elsewhere.
    for identify in (_hash_of, _name_of):
        gone = defaultdict(list)
        for key in sorted((missing & entries.keys()) - claimed):
            gone[identify(entries[key])].append(key)
        for file in unmatched:
            if file.path not in page_ids and not file.note.page_id and gone[identify(file)]:
                page_ids[file.path] = gone[identify(file)].pop()
                claimed.add(page_ids[file.path])
    return page_ids


def _moves_among_names_in_use(upload: Upload, entries: dict[str, FileEntry]) -> dict[str, str]:
    """Page ids by new path, for files that were renamed while another file took or gave up one of the two names."""
    hashes = {entry.path: entry.hash for entry in entries.values()}
    ids_in_files = {file.path: file.note.page_id for file in upload.pages if file.hash != hashes.get(file.path)}
    vacated = {key for key, entry in entries.items() if ids_in_files.get(entry.path, key) != key} | upload.missing
    new_paths = {key: path for path, key in reversed(ids_in_files.items()) if key and key in vacated and key in entries}
    # A file that was saved over another's is an edit of that page, which would otherwise be left without a file.
    while blocked := [key for key, path in new_paths.items() if upload.keys.get(path, key) not in new_paths]:
        for key in blocked:
            del new_paths[key]
    return {path: key for key, path in new_paths.items()}


def earlier_imports(
    transaction: ImportTransaction, upload: Upload, origins: dict[str, dict[str, FileOrigin]], folder: str
) -> dict[str, FileOrigin]:
    """Map each file's path to the result of its last import from this folder.

    Two vaults may each have a `README.md`, so a path alone says nothing. A folder that has been moved or copied is
    known by its files being mostly as they were, and a file by its content. Their origins then move with them.
    """
    files = {digest(file.path): file for file in upload.pages}

    def live_origins(key: str) -> dict[str, FileOrigin]:
        return {name: origin for name, origin in origins.get(key, {}).items() if origin.page_id and not origin.undone}

    def similarity(key: str) -> int:
        matches = [
            origin.content_hash == files[name].hash for name, origin in live_origins(key).items() if name in files
        ]
        return sum(matches) if 2 * sum(matches) >= len(matches) else 0

    if folder not in origins and not upload.is_partial:
        best_match = max(origins.keys() - {EXPORTS}, key=similarity, default=None)
        if best_match and similarity(best_match):
            origins[folder] = origins[best_match]
            transaction.move_origins({"folder": best_match}, {"folder": folder})
    imported = live_origins(folder)
    gone = (
        {}
        if upload.is_partial
        else {origin.content_hash: name for name, origin in imported.items() if name not in files}
    )
    for name, file in files.items():
        if name not in origins.get(folder, ()) and (former := gone.pop(file.hash, None)):
            imported[name] = imported[former]
            transaction.move_origins({"folder": folder, "file": former}, {"file": name})
    return {file.path: imported[name] for name, file in files.items() if name in imported}


def _hash_of(file: FileEntry | PageFile) -> str:
    return file.hash


def _name_of(file: FileEntry | PageFile) -> str:
    return name_key(basename(file.path))
