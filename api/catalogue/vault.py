"""Markdown folders. Their uploads and downloads are in `api/folders.py`."""

from wikifold.api.operation import Operation
from wikifold.vault import operations as vault

OPERATIONS = [Operation(vault.get_position, "GET", "/wikis/{wiki}/position", tool="never")]
