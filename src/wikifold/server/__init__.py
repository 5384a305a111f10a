"""The running service: wires `Services` to the API, the web view, a worker and Temporal."""
