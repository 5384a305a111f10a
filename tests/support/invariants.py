"""`wikifold check --strict`, as an assertion."""

from wikifold.features.health.integrity import check_integrity


def assert_sound(desk):
    assert list(map(str, check_integrity(desk.services.database, [desk.wiki]).breaches)) == []
