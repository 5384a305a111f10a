"""The Dream Cycle: finds what is wrong with a wiki, shows the evidence, and repairs it."""
