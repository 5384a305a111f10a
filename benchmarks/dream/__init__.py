"""The Dream Cycle: planted faults, recall of candidate pairs, and the speed of lint."""
