# Temporal's dynamic configuration. Without this, one workflow is held to about eleven activities a second.
history.transferProcessorMaxPollRPS:
  - value: 1000
