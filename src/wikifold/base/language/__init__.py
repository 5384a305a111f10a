"""Words in each language: stems, stop words, frequencies and word classes."""
