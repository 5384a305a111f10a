"""Erases a word, a phrase or a secret from everything that one wiki stores."""
