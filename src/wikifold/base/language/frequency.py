"""How common a word is, from wordfreq's lists, on the Zipf scale: 7 for "the", 5 for "office", 3 for "yeast"."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

UNLISTED = 2.5  # the short lists stop at 3


@lru_cache(maxsize=4)
def frequencies(code: str) -> dict[str, float]:
    return dict(_by_frequency(code))


def commonest_words(code: str, count: int) -> frozenset[str]:
    return frozenset(word for word, _ in islice(_by_frequency(code), count))


def _by_frequency(code: str) -> Iterator[tuple[str, float]]:
    import wordfreq  # takes 0.2 s, which a service with a model never needs to spend

    # Read directly, since wordfreq's own look-ups keep every list for good and need more packages for Chinese.
    for centibels, words in enumerate(wordfreq.read_cBpack(wordfreq.available_languages("small")[code])):
        zipf = 9 - centibels / 100
        for word in words:
            yield word, zipf
