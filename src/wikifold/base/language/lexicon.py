"""What libraries know about a word: its stem, and how common it is."""

import sys
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import islice

Stemmer = Callable[[str], str]

UNLISTED = 2.5  # the short lists stop at 3


# Snowball 2 stemmers. Search indexes hold their stems, so every Python version must get the same ones.


if sys.version_info < (3, 15):
    from py_rust_stemmers import SnowballStemmer  # type: ignore[import-untyped]

    @cache
    def stemmer_for(language: str) -> Stemmer:
        stem: Stemmer = SnowballStemmer(language).stem_word
        return stem

else:  # for which the fast library has no wheels
    import snowballstemmer

    def stemmer_for(language: str) -> Stemmer:
        # Its stemmers keep state, so threads can't share one.
        return lambda word: snowballstemmer.stemmer(language).stemWord(word)


# How common a word is, from wordfreq's lists, on the Zipf scale: 7 for "the", 5 for "office", 3 for "yeast".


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
