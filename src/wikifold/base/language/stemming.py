"""Snowball 2 stemmers. Search indexes hold their stems, so every Python version must get the same ones."""

import sys
from collections.abc import Callable
from functools import cache

Stemmer = Callable[[str], str]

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
