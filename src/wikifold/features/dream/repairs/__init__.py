"""Repairs: the plan that fixes a finding, its checker, and its applier."""
