"""Filing, beside the rewrite loop, against one stand-in model. docs/benchmarks.md has the method."""
