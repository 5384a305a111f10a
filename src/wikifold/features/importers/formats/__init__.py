"""One module for each format. To add one, put a module here that defines `FORMAT`: see `importers.reader`."""

import importlib
import pkgutil

from wikifold.features.importers.reader import Format

FORMATS: list[Format] = sorted(
    (importlib.import_module(f"{__name__}.{module.name}").FORMAT for module in pkgutil.iter_modules(__path__)),
    key=lambda file_format: file_format.rank,
)
