"""The name of an installation's queue in Temporal, which several installations may share."""


def task_queue_of(installation_id: str) -> str:
    return f"wikifold-{installation_id}"
