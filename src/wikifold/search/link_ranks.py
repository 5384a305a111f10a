"""PageRank over the links between a wiki's pages."""

from collections.abc import Sequence

import numpy as np

_DAMPING = 0.85
_ROUNDS = 20


def rank_pages(links: Sequence[tuple[str, str]]) -> dict[str, float]:
    """Links are from page id to page id. Ranks go from 0, for a page that nothing links to, towards 1."""
    if not links:
        return {}
    pages, ends = np.unique(np.array(links), return_inverse=True)
    sources, targets = ends.reshape(-1, 2).T
    shares = _DAMPING / np.bincount(sources)[sources]
    ranks = np.ones(len(pages))
    for _ in range(_ROUNDS):
        ranks[:] = 1 + np.bincount(targets, ranks[sources] * shares, len(pages))
    return dict(zip(pages.tolist(), (1 - 1 / ranks).tolist(), strict=True))
