"""The checks that need no model. Each takes time linear in the size of the wiki."""

from wikifold.features.dream.findings import RANKS, NewFinding, RepairValidator
from wikifold.features.dream.lint import duplicates, links, pages
from wikifold.features.dream.snapshot import WikiSnapshot

_CHECKS = (
    links.broken_links,
    links.links_to_lost_files,
    links.ambiguous_links,
    links.missing_links,
    links.orphans,
    links.inconsistent_relations,
    links.relations_to_itself,
    pages.lost_sources,
    pages.unverified_statements,
    pages.unfiled_transcripts,
    duplicates.duplicates,
    duplicates.duplicate_entities,
    pages.missing_from_contents,
    pages.page_problems,
)


def lint(snapshot: WikiSnapshot) -> list[NewFinding]:
    findings = {finding.id: finding for check in _CHECKS for finding in check(snapshot)}
    validator = RepairValidator(snapshot.opened, {})
    for finding in findings.values():
        if validator.validate(finding):
            finding.state, finding.body.repairs = "note", []
    return sorted(findings.values(), key=lambda finding: (RANKS[finding.kind], finding.id))
