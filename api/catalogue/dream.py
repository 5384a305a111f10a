"""The Dream Cycle, its findings, and entities."""

from wikifold.api.operation import Operation
from wikifold.dream import operations as dream
from wikifold.entities import operations as entities

OPERATIONS = [
    Operation(dream.dream, "POST", "/wikis/{wiki}/dream"),
    Operation(dream.get_dream_report, "GET", "/wikis/{wiki}/dream", tool="upkeep"),
    Operation(dream.get_dream_schedule, "GET", "/wikis/{wiki}/dream/schedule", tool="upkeep"),
    Operation(dream.schedule_dream, "PATCH", "/wikis/{wiki}/dream/schedule", tool="upkeep"),
    Operation(dream.lint_wiki, "GET", "/wikis/{wiki}/lint", tool="upkeep"),
    Operation(dream.list_findings, "GET", "/wikis/{wiki}/findings"),
    Operation(dream.review_finding, "POST", "/wikis/{wiki}/findings/{finding_id}", destructive=True),
    Operation(entities.list_entities, "GET", "/wikis/{wiki}/entities", tool="upkeep"),
    Operation(entities.register_entity, "POST", "/wikis/{wiki}/entities", tool="upkeep"),
    Operation(entities.remove_entity, "DELETE", "/wikis/{wiki}/entities", tool="upkeep", destructive=True),
    Operation(entities.resolve_entity, "GET", "/wikis/{wiki}/entities/resolve"),
    Operation(entities.find_duplicate_entities, "GET", "/wikis/{wiki}/entities/duplicates", tool="upkeep"),
    Operation(entities.merge_entities, "POST", "/wikis/{wiki}/entities/merge", tool="upkeep", destructive=True),
    Operation(entities.scan_entities, "GET", "/wikis/{wiki}/entities/scan", tool="upkeep"),
    Operation(entities.register_scanned_entities, "POST", "/wikis/{wiki}/entities/scan", tool="upkeep"),
]
