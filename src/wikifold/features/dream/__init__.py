"""The Dream Cycle: it finds what is wrong with a wiki, shows its evidence, and mends it."""
