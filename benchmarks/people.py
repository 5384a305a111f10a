"""What checking a token costs, and whether it grows with the organisation. docs/benchmarks.md has the method."""

import asyncio
import contextlib
import statistics
import tempfile
import time
from pathlib import Path

import httpx2
import psutil

from tests.support.desk import Desk
from tests.support.service import Service
from wikifold.accounts.tokens import issue_token
from wikifold.accounts.users import add_user
from wikifold.base.settings import Settings
from wikifold.services.context import Services
from wikifold.store.tables import Member

SIZES = (10, 5_000)
TOKENS_EACH = 4
WIKI_MEMBERS = 500
SETTLING_SECONDS = 8  # Temporal, while it starts, competes for the processor
PASSWORD = "correct horse battery"


async def build(home: Path, users: int) -> tuple[str, str, str]:
    with contextlib.closing(Services.open(Settings(home=home))) as services:
        desk = await Desk(services).open()
        await desk.set_password(password=PASSWORD)
        page = await desk.create_page(wiki=desk.wiki, title="Ledger", content="It is kept in Oslo.")
        with services.database.writing() as session:
            for number in range(users):
                user = add_user(session, f"User {number}")
                tokens = [issue_token(session, user.id, "api", f"Token {each}") for each in range(TOKENS_EACH)]
                if number >= users - WIKI_MEMBERS:
                    session.add(Member(user_id=user.id, wiki_id=desk.wiki, role="editor"))
        return desk.ctx.user_name, tokens[0], page.page_id


def measure(home: Path, users: int) -> dict[str, tuple[float, float]]:
    """For each kind of request, the service's CPU time and the median wait, in ms."""
    name, token, page_id = asyncio.run(build(home, users))
    figures = {}
    with (
        Service(home) as service,
        service.http() as administrator,
        service.http() as member,
        httpx2.Client(base_url=service.url, headers={"Origin": service.url}, trust_env=False) as nobody,
    ):
        member.headers["Authorization"] = f"Bearer {token}"
        process = psutil.Process(service.process.pid)
        time.sleep(SETTLING_SECONDS)
        for label, repeats, request in (
            ("/healthz, no token", 1_000, lambda: nobody.get("/healthz")),
            ("/healthz, a user's token", 1_000, lambda: member.get("/healthz")),
            ("Reading a page over REST", 1_000, lambda: member.get(f"/api/v1/pages/{page_id}")),
            ("Making a token", 100, lambda: member.post("/api/v1/tokens", json={"name": "New"})),
            ("Signing in by password", 8, lambda: nobody.post("/sign-in", data={"name": name, "password": PASSWORD})),
            ("The Sharing screen", 20, lambda: administrator.get("/wikis/Notes/sharing")),
            ("The People screen", 10, lambda: administrator.get("/settings/people")),
        ):
            assert not request().is_error, label
            waits, before = [], sum(process.cpu_times()[:2])
            for _ in range(repeats):
                started = time.perf_counter()
                assert not request().is_error, label
                waits.append(time.perf_counter() - started)
            figures[label] = (sum(process.cpu_times()[:2]) - before) / repeats * 1000, statistics.median(waits) * 1000
    return figures


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (measure(Path(folder) / str(users), users) for users in SIZES)
    print(f"{'CPU ms (median wait)':28}" + "".join(f"{f'{users:,} users':>18}" for users in SIZES) + "   CPU ratio")
    for label in small:
        cells = "".join(f"{f'{cpu:.2f} ({wait:.2f})':>18}" for cpu, wait in (small[label], large[label]))
        print(f"{label:28}{cells}{large[label][0] / small[label][0]:12.1f}")


if __name__ == "__main__":
    main()
