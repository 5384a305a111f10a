"""`wikifold check --strict`, as an assertion."""

from wikifold.features.health.integrity.runner import examine


def assert_sound(desk):
    assert list(map(str, examine(desk.services.database, [desk.wiki]).breaches)) == []
