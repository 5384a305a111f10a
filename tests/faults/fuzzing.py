"""Schemathesis on the OpenAPI spec of a service that is started for it.

That service has no model, no Notion token and no OpenViking address. Addresses come from the settings alone, so nothing
that is sent can make it call out.
"""

import contextlib
import re
from collections import Counter

import hypothesis
import schemathesis
from hypothesis import strategies as st

from wikifold.base.urls import OPENAPI_PATH

_WAITS = ("wait", "wait_seconds")
# What a mirror answers while it is not set up.
_NOT_SET_UP = re.compile("Set WIKIFOLD_(NOTION_TOKEN|OPENVIKING_URL)")


def fuzz(service, examples, seed=0, only=""):
    """The requests that met a server's error, and how often each status was given."""
    failures, statuses = {}, Counter()
    with service.http() as http:
        spec = http.get(OPENAPI_PATH).json()
        for operation in (one for methods in spec["paths"].values() for one in methods.values()):
            operation.pop("security", None)  # or many of the invalid requests would just leave out the token
        schema = schemathesis.openapi.from_dict(spec)
        operations = [result.ok() for result in schema.get_all_operations()]
        things = None
        for operation in (one for one in operations if re.search(only, one.label)):
            things = things or _furnish(http, len(statuses) + statuses.total())
            _fuzz_one(service, operation, things, examples, seed, failures, statuses)
            assert http.get("/api/v1/account").is_success, f"{operation.label} has shut us out"
            if operation.method.upper() == "DELETE" or re.search(r"/wikis/{wiki}(/pause)?$", operation.path):
                things = None
    return failures, statuses


def _fuzz_one(service, operation, things, examples, seed, failures, statuses):
    modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=examples,
        phases=[hypothesis.Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(st.one_of(modes), st.integers(0, 4))
    def send(case, toss):
        for arguments in (one for one in (case.path_parameters, case.query, case.body) if isinstance(one, dict)):
            # An id that is made up gets no further than "not found".
            arguments.update({name: things[name] for name in arguments.keys() & things.keys() if toss < 4})
            arguments.update({name: 0 for name in _WAITS if re.fullmatch(r"[\d.]+", str(arguments.get(name)))})
        response = case.call(base_url=service.url, headers={"Authorization": f"Bearer {service.token}"}, timeout=120)
        statuses[response.status_code] += 1
        if response.status_code >= 500 and not _NOT_SET_UP.search(response.text):
            failures.setdefault(f"{operation.label}: {response.text}", (case.path_parameters, case.query, case.body))

    with contextlib.suppress(hypothesis.errors.Unsatisfiable):
        send()


def _furnish(http, number):
    """Real things for requests to name."""

    def call(method, path, **body):
        return http.request(method, f"/api/v1{path}", json=body or None).raise_for_status().json()

    wiki = call("POST", "/wikis", name=f"Wiki {number}")["wiki_id"]
    said = [{"role": "user", "name": "Ana", "content": "We decided that the invoices go out on Mondays."}]
    transcript = call("POST", f"/wikis/{wiki}/transcripts", messages=said, wait_seconds=60)
    page = call("POST", f"/wikis/{wiki}/pages", title="Billing", content="## Key Facts\n\n- See [[Nowhere]].\n")
    call("POST", "/users", name=f"user{number}")
    return {
        "wiki": wiki,
        "transcript_id": transcript["transcript_id"],
        "page_id": page["page_id"],
        "change_id": call("GET", f"/history?wiki={wiki}")["changes"][0]["change_id"],
        "finding_id": call("GET", f"/wikis/{wiki}/lint")["findings"][0]["finding_id"],
        "user": f"user{number}",
        "base_revision": 1,
    }
