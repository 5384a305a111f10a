"""Whether a statement is true to what it cites, judged by its words alone: no database, model or network."""

from wikifold.wiki.verification.dates import supports_day
from wikifold.wiki.verification.faults import Fault, find_faults
from wikifold.wiki.verification.matching import is_same_subject, likeliest_source, share_a_matter
from wikifold.wiki.verification.reading import Said, with_letters_joined

__all__ = [
    "Fault",
    "Said",
    "find_faults",
    "is_same_subject",
    "likeliest_source",
    "share_a_matter",
    "supports_day",
    "with_letters_joined",
]
