"""Typed relations: under a page's Relations heading, a line or table row that names a type and then links."""

import re
from collections.abc import Iterator
from typing import cast, get_args

from wikifold.base.text import name_key
from wikifold.base.vocabulary import RELATIONS, Relation
from wikifold.markdown.blocks import split_lines
from wikifold.markdown.document import PlacedBlock
from wikifold.markdown.links import Ref, refs_in

_TYPES = "|".join(relation.replace("-", "[-_ ]") for relation in get_args(Relation))
_TYPED = re.compile(rf"[\W_]{{0,12}}({_TYPES})(?![^\W_])(.*)", re.IGNORECASE)
# A row's later cells hold notes. The bar in `[[Title|label]]` ends no cell.
_NEXT_CELL = re.compile(r"[^|]*\|((?:\[\[[^\[\]]*\]\]|[^|])*)")


def is_relation(placed: PlacedBlock) -> bool:
    return name_key(placed.topic) == name_key(RELATIONS)


def relations_in(placed: PlacedBlock) -> Iterator[tuple[Relation, Ref]]:
    for line in split_lines(placed.block.text) if is_relation(placed) else ():
        if typed := _TYPED.match(line):
            relation, rest = cast(Relation, re.sub("[_ ]", "-", typed[1].lower())), typed[2]
            if placed.block.kind == "table" and (cell := _NEXT_CELL.match(rest)):
                rest = cell[1]
            yield from ((relation, ref) for ref in refs_in(rest) if ref.kind in ("Page", "Title"))
