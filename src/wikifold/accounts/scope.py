"""How much of its user's rights a token carries."""

from dataclasses import dataclass

from wikifold.vocabulary import Access


@dataclass(frozen=True)
class Scope:
    access: Access = "full"
    wiki_id: str | None = None
    app: bool = False  # given to another party's app, which never acts as an owner or manages the account

    @property
    def limited(self) -> bool:
        return self.app or self.access != "full" or self.wiki_id is not None

    def reaches(self, wiki_id: str) -> bool:
        return self.wiki_id in (None, wiki_id)


UNLIMITED = Scope()
