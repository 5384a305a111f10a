"""Which page each file is: by where the folder last had it, by the id in it, or by an earlier import."""

from collections import defaultdict
from posixpath import basename

from wikifold.base.text import digest, name_key
from wikifold.features.vault.importer.transaction import EXPORTS, FolderImportResult, ImportTransaction
from wikifold.features.vault.importer.upload import PageFile, Upload
from wikifold.wiki.files.manifest import FileEntry


def tracked_pages(upload: Upload) -> dict[str, str]:
    """By path, the ids that the folder knows its files by. A copy of a file is another page."""
    entries = {key: entry for key, entry in upload.manifest.files.items() if entry.kind == "page"}
    found = {file.path: upload.keys[file.path] for file in upload.pages if file.path in upload.keys}
    moves = _moves_among_names_in_use(upload, entries)
    moved = set(moves.values())
    found = {path: key for path, key in found.items() if key not in moved} | moves
    missing = upload.missing
    claimed = (upload.manifest.files.keys() - missing) | moved
    strays = [file for file in upload.pages if file.path not in found]
    for file in strays:
        if file.note.page_id and file.note.page_id not in claimed:
            found[file.path] = file.note.page_id
            claimed.add(file.note.page_id)
    # A person's own file has no id in it. It has moved if its content, or else its name, turns up elsewhere.
    for sign in (_hash, _name):
        gone = defaultdict(list)
        for key in sorted((missing & entries.keys()) - claimed):
            gone[sign(entries[key])].append(key)
        for file in strays:
            if file.path not in found and not file.note.page_id and gone[sign(file)]:
                found[file.path] = gone[sign(file)].pop()
                claimed.add(found[file.path])
    return found


def _moves_among_names_in_use(upload: Upload, entries: dict[str, FileEntry]) -> dict[str, str]:
    """By path, the pages whose files were renamed while another file took, or gave up, one of the two names."""
    hashes = {entry.path: entry.hash for entry in entries.values()}
    stamps = {file.path: file.note.page_id for file in upload.pages if file.hash != hashes.get(file.path)}
    vacated = {key for key, entry in entries.items() if stamps.get(entry.path, key) != key} | upload.missing
    places = {key: path for path, key in reversed(stamps.items()) if key and key in vacated and key in entries}
    # A file that was saved over another's is an edit of that page, which would otherwise be left without a file.
    while blocked := [key for key, path in places.items() if upload.keys.get(path, key) not in places]:
        for key in blocked:
            del places[key]
    return {path: key for key, path in places.items()}


def earlier_imports(
    work: ImportTransaction, upload: Upload, origins: dict[str, dict[str, FolderImportResult]], folder: str
) -> dict[str, FolderImportResult]:
    """By path, what this folder's files became.

    Two vaults may each have a `README.md`, so a path alone says nothing. A folder that has been moved or copied is
    known by its files being mostly as they were, and a file by its content. Their origins then move with them.
    """
    files = {digest(file.path): file for file in upload.pages}

    def standing(key: str) -> dict[str, FolderImportResult]:
        return {name: one for name, one in origins.get(key, {}).items() if one.page_id and not one.undone}

    def likeness(key: str) -> int:
        same = [one.content_hash == files[name].hash for name, one in standing(key).items() if name in files]
        return sum(same) if 2 * sum(same) >= len(same) else 0

    if folder not in origins and not upload.is_partial:
        likest = max(origins.keys() - {EXPORTS}, key=likeness, default=None)
        if likest and likeness(likest):
            origins[folder] = origins[likest]
            work.move_origins({"folder": likest}, {"folder": folder})
    known = standing(folder)
    gone = {} if upload.is_partial else {one.content_hash: name for name, one in known.items() if name not in files}
    for name, file in files.items():
        if name not in origins.get(folder, ()) and (former := gone.pop(file.hash, None)):
            known[name] = known[former]
            work.move_origins({"folder": folder, "file": former}, {"file": name})
    return {file.path: known[name] for name, file in files.items() if name in known}


def _hash(one: FileEntry | PageFile) -> str:
    return one.hash


def _name(one: FileEntry | PageFile) -> str:
    return name_key(basename(one.path))
