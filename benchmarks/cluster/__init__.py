"""Two API nodes and three workers on PostgreSQL. docs/benchmarks.md has the method."""
