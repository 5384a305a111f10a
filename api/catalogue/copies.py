"""Backups and mirrors. They are the operator's business, so none is a tool for agents."""

from wikifold.api.operation import Operation
from wikifold.backups import operations as backups
from wikifold.mirrors import operations as mirrors

OPERATIONS = [
    Operation(backups.list_backups, "GET", "/backups", tool="never"),
    Operation(backups.create_backup, "POST", "/backups", tool="never"),
    Operation(backups.schedule_backups, "PUT", "/backups/schedule", tool="never"),
    Operation(mirrors.list_mirrors, "GET", "/mirrors", tool="never"),
    Operation(mirrors.set_mirror, "PUT", "/wikis/{wiki}/mirrors/{kind}", tool="never"),
    Operation(mirrors.run_mirror, "POST", "/wikis/{wiki}/mirrors/{kind}/run", tool="never"),
    Operation(mirrors.remove_mirror, "DELETE", "/wikis/{wiki}/mirrors/{kind}", tool="never", destructive=True),
]
