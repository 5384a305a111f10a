"""One thing that the registry knows under two names."""

from collections.abc import Iterator

from wikifold.dream.findings import Found, found
from wikifold.dream.repairs.plan import JoinEntities, Repair
from wikifold.dream.survey import Survey
from wikifold.entities.likeness import likely_duplicates
from wikifold.entities.registry import entities_of
from wikifold.store.tables.dream import ANY_PAGE


def duplicate_entities(survey: Survey) -> Iterator[Found]:
    for pair in likely_duplicates(entities_of(survey.session, survey.wiki.id)):
        described = (f"“{one.name}”" + (f" (on Page:{one.page_id})" if one.page_id else "") for one in pair)
        finding = found(
            "duplicate_entities",
            sorted(one.entity_id for one in pair),
            f"{' and '.join(described)} may be the same.",
            repairs=[
                Repair(
                    does=f"Merge them as “{kept.name}”",
                    join=[JoinEntities(entity=other.entity_id, into=kept.entity_id)],
                )
                for kept, other in (pair, pair[::-1])
            ],
        )
        finding.drawn_from = ANY_PAGE
        yield finding
