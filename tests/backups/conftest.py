from pathlib import Path

import pytest

from wikifold.backups.restoring import restore
from wikifold.errors import ConflictError


def refuse(consequence):
    raise ConflictError(consequence)


def agree(consequence):
    pass


@pytest.fixture
def settings(desk):
    return desk.core.settings


@pytest.fixture
def put_back(desk, open_core, settings):
    """Stops the desk's core, restores over its data, and starts it again."""

    def run(backup, **options):
        desk.core.close()
        report = restore(settings, Path(backup), agree, **options)
        desk.__init__(open_core(model=settings.model))
        return report

    return run
