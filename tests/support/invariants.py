"""`wikifold check --strict`, as an assertion."""

from wikifold.integrity.examining import examine


def assert_sound(desk):
    assert list(map(str, examine(desk.core.database, [desk.wiki]).breaches)) == []
