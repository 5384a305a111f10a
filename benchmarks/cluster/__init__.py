"""Two API nodes and three workers on PostgreSQL. docs/benchmarks/cluster.md has the method."""
