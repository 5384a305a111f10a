"""python -m benchmarks.everything DATA WORK: prints tables, the worst growth first. WORK keeps the homes."""

import asyncio
import itertools
import shutil
import statistics
import sys
from contextlib import ExitStack
from pathlib import Path

import click

from benchmarks.everything import homes, tours
from benchmarks.everything.visit import Visit
from benchmarks.search.wikis import Wiki, wait_until_idle
from tests.features.mirrors.notion_stand_in import NotionStandIn
from tests.support.anthropic_stand_in import AnthropicStandIn
from tests.support.plans import file_each_sentence
from tests.support.service import Service
from wikifold.cli.main import wikifold
from wikifold.operations.catalogue import OPERATIONS
from wikifold.web.routes import router

SCALES = (1, 100)
LAPS, LAPS_OF_COMMANDS = 7, 3


async def arrive(stack, data, work, scale, environment):
    await homes.build(work / f"scale-{scale}", data, scale)
    shutil.copytree(work / f"scale-{scale}", home := work / "visited" / str(scale))
    service = stack.enter_context(Service(home, **environment))
    async with service.mcp() as tools:
        await Wiki(tools, homes.WIKI).embedded(service)
    return Visit(service, itertools.islice(homes.talks(data), homes.TRANSCRIPTS * max(SCALES), None))


async def take_turns(visits, *steps):
    """So that a slow spell falls on both sizes."""
    for step, visit in itertools.product(steps, visits):
        await wait_until_idle()
        step(visit)


def over_rest_and_mcp(tour):
    return lambda visit: tour(visit, visit.rest), lambda visit: tour(visit, visit.mcp)


def report(title, visits):
    small, large = ({key: statistics.median(times) * 1000 for key, times in one.times.items()} for one in visits)
    print(f"\n| {title} | Through | Small, ms | Large, ms | Growth |\n|---|---|--:|--:|--:|")
    for key in sorted(small, key=lambda key: small[key] / large[key]):
        print(f"| `{key[1]}` | {key[0]} | {small[key]:,.1f} | {large[key]:,.1f} | {large[key] / small[key]:.1f} |")
    for visit in visits:
        visit.times.clear()
    return set(small)


def commands(group, above=()):
    for name in group.list_commands(context := click.Context(group)):
        command = group.get_command(context, name)
        if not isinstance(command, click.Group) or command.invoke_without_command:
            yield " ".join([*above, name])
        if isinstance(command, click.Group):
            yield from commands(command, (*above, name))


def on_offer():
    for operation in OPERATIONS:
        yield from [("REST", operation.name), ("MCP", operation.name)][: 1 if operation.tool == "never" else 2]
    yield from (("web", f"{method} {route.path}") for route in router.routes for method in route.methods)
    yield from (("CLI", name) for name in commands(wikifold))


async def main(data, work):
    shutil.rmtree(work / "visited", ignore_errors=True)
    with ExitStack() as stack:
        notion = stack.enter_context(NotionStandIn())
        environment = {f"WIKIFOLD_{name.upper()}": value for name, value in notion.settings.items()}
        visits = [await arrive(stack, data, work, scale, environment) for scale in SCALES]
        lap = [*over_rest_and_mcp(tours.tour_operations), tours.tour_web, tours.tour_web_accounts]
        await take_turns(visits, *lap * LAPS)
        await take_turns(visits, *[tours.tour_commands] * LAPS_OF_COMMANDS)
        timed = report("Should be constant", visits)

        await take_turns(
            visits, *over_rest_and_mcp(tours.tour_whole_wiki), tours.tour_whole_web, tours.tour_whole_commands
        )
        model = stack.enter_context(AnthropicStandIn(file_each_sentence()))
        for visit in visits:
            visit.service.stop()
            visit.cli("restore", "--yes")
            visit.enter(stack.enter_context(Service(visit.service.home, **model.environment)))
        await take_turns(visits, tours.tour_refiling)
        timed |= report("Reads the whole wiki", visits)
    print("\nNot timed:", *(f"{name} ({way})" for way, name in on_offer() if (way, name) not in timed), sep="\n  ")


if __name__ == "__main__":
    asyncio.run(main(*map(Path, sys.argv[1:])))
