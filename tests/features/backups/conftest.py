from pathlib import Path

import pytest

from wikifold.base.errors import ConflictError
from wikifold.features.backups.restoring import restore


def refuse(consequence):
    raise ConflictError(consequence)


def agree(consequence):
    pass


@pytest.fixture
def settings(desk):
    return desk.services.settings


@pytest.fixture
def put_back(desk, open_services, settings):
    """Stops the desk's core, restores over its data, and starts it again."""

    def run(backup, **options):
        desk.services.close()
        report = restore(settings, Path(backup), agree, **options)
        desk.__init__(open_services(model=settings.model))
        return report

    return run
