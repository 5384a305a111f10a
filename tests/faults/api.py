"""The REST API as a patient client uses it: what got no answer, or a 503, is sent again."""

import time
from collections import Counter

import httpx2

_PATIENCE_SECONDS = 180


class RefusedError(Exception):
    def __init__(self, status, text, *, repeated):
        super().__init__(f"{status} {text}")
        self.status = status
        self.repeated = repeated  # so it may have been refused because an earlier try went through


class Api:
    """Safe for threads."""

    def __init__(self, node):
        self._http = node.http()
        self.statuses = Counter()
        self.errors = []  # answers that no fault excuses

    def close(self):
        self._http.close()

    def __call__(self, method, path, **arguments):
        started, repeated = time.monotonic(), False
        sent = {"params" if method in ("GET", "DELETE") else "json": arguments}
        while time.monotonic() - started < _PATIENCE_SECONDS:
            try:
                response = self._http.request(method, f"/api/v1{path}", **sent)
            except httpx2.TransportError:
                self.statuses["none"] += 1
            else:
                self.statuses[str(response.status_code)] += 1
                if response.is_success:
                    return response.json()
                if response.status_code < 500:
                    raise RefusedError(response.status_code, response.text, repeated=repeated)
                if response.status_code != 503:
                    self.errors.append(f"{method} {path} was answered with {response.status_code} {response.text}")
            repeated = True
            time.sleep(0.25)
        raise AssertionError(f"{method} {path} has had no answer for {_PATIENCE_SECONDS} s")

    def everything(self, path, key, **arguments):
        cursor = {}
        while True:
            part = self("GET", path, **arguments, **cursor)
            yield from part[key]
            if not part["next_cursor"]:
                return
            cursor = {"cursor": part["next_cursor"]}
