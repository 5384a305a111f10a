# Temporal's dynamic configuration. Without this, one workflow is held to about eleven activities a second.
history.transferProcessorMaxPollRPS:
  - value: 1000
# Priorities hold only within a partition of the queue, and wikis take turns only with fairness on.
matching.numTaskqueueWritePartitions:
  - value: 1
matching.numTaskqueueReadPartitions: # on a server in use, lower this only once the other partitions have drained
  - value: 1
matching.enableFairness:
  - value: true
