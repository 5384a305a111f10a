"""One wiki's vectors for one model, in the database by the hash of their text."""

import threading
from collections.abc import Collection, Iterator, Sequence

from sqlalchemy import bindparam
from sqlmodel import col, delete, insert, select

from wikifold.store.changes import lock_wiki_if_exists
from wikifold.store.database import Database
from wikifold.store.paging import batches
from wikifold.store.tables import Vector

_BATCH = 500

_OF_WIKI_AND_MODEL = (col(Vector.wiki_id) == bindparam("wiki")) & (col(Vector.model) == bindparam("name"))
_HASH_IN = col(Vector.text_hash).in_(bindparam("hashes", expanding=True))
_SELECT_ALL = select(Vector.text_hash, Vector.data).where(_OF_WIKI_AND_MODEL)
_SELECT_BY_HASH = _SELECT_ALL.where(_HASH_IN)


class VectorStore:
    """Thread-safe vector storage. New vectors wait in memory until `save`, so no search waits for the write lock."""

    def __init__(self, database: Database, wiki_id: str, model: str) -> None:
        self._database = database
        self._wiki_id = wiki_id
        self._model = model
        self._params = {"wiki": wiki_id, "name": model}
        self._unsaved: dict[str, bytes] = {}
        self._saving = threading.Lock()

    @property
    def unsaved(self) -> int:
        return len(self._unsaved)

    def add(self, text_hash: str, data: bytes) -> None:
        self._unsaved[text_hash] = data

    def get(self, hashes: Collection[str]) -> dict[str, bytes]:
        vectors = {text_hash: data for text_hash in hashes if (data := self._unsaved.get(text_hash))}
        if missing := [text_hash for text_hash in hashes if text_hash not in vectors]:
            with self._database.engine.connect() as connection:
                vectors.update(connection.execute(_SELECT_BY_HASH, {**self._params, "hashes": missing}).all())
        return vectors

    def everything(self) -> Iterator[tuple[str, bytes]]:
        yield from self._unsaved.copy().items()
        with self._database.engine.connect() as connection:
            yield from connection.execution_options(yield_per=_BATCH).execute(_SELECT_ALL, self._params)

    def save(self) -> None:
        with self._saving:
            for batch in batches(list(self._unsaved)):
                with self._database.writing() as session:
                    # The wiki's lock keeps out another node that has the same vectors to store.
                    if lock_wiki_if_exists(session, self._wiki_id):
                        stored = dict(session.exec(_SELECT_BY_HASH, params={**self._params, "hashes": batch}).all())
                        row = {"wiki_id": self._wiki_id, "model": self._model}
                        new = [
                            {**row, "text_hash": key, "data": self._unsaved[key]} for key in batch if key not in stored
                        ]
                        if new:
                            session.exec(insert(Vector), params=new)
                for text_hash in batch:
                    del self._unsaved[text_hash]

    def list_stored(self) -> Sequence[tuple[str, str]]:
        """Save the vectors in memory, then list the model and hash of each of the wiki's vectors."""
        self.save()
        with self._database.reading() as session:
            return session.exec(select(Vector.model, Vector.text_hash).where(Vector.wiki_id == self._wiki_id)).all()

    def keep_only(self, rows: Sequence[tuple[str, str]], hashes: Collection[str]) -> None:
        """Delete those of `rows` that belong to another model, or whose hash is not in `hashes`."""
        for model in {model for model, _ in rows}:
            unused = [key for name, key in rows if name == model and (model != self._model or key not in hashes)]
            for batch in batches(unused):
                with self._database.writing() as session:
                    lock_wiki_if_exists(session, self._wiki_id)  # or two nodes' deletions could deadlock
                    parameters = {"wiki": self._wiki_id, "name": model, "hashes": batch}
                    session.connection().execute(delete(Vector).where(_OF_WIKI_AND_MODEL, _HASH_IN), parameters)
