"""The two homes: imported reference pages, and stretches of meetings filed by the local librarian."""

import itertools
import shutil
import tempfile
from pathlib import Path

from benchmarks.search import datasets
from benchmarks.search.wikis import Wiki
from tests.support.service import Service

WIKI = "Bench"
PAGES, TRANSCRIPTS, MESSAGES = 70, 10, 8  # of the small one


def talks(data):
    """Stretches of talk that nothing was tuned on, without end."""
    (meetings,) = datasets.qmsum(data)
    said = [one for meeting in meetings.conversations for one in meeting.messages if len(one["content"]) > 60]
    for lap, start in ((lap, start) for lap in itertools.count() for start in range(0, len(said), MESSAGES)):
        yield said[start + lap : start + lap + MESSAGES]


async def build(home, data, scale):
    """Once: a home that is there already is used again."""
    if home.exists():
        return
    building = home.with_name(f"{home.name}-building")
    shutil.rmtree(building, ignore_errors=True)
    with Service(building) as service, tempfile.TemporaryDirectory() as folder:
        for path, markdown in datasets.tldr(data, PAGES * scale).items():
            Path(folder, path).parent.mkdir(exist_ok=True)
            Path(folder, path).write_text(markdown)
        assert service.cli("import", folder, "--wiki", WIKI).returncode == 0
        async with service.mcp("/mcp?tools=all") as tools:
            for messages in itertools.islice(talks(data), TRANSCRIPTS * scale):
                await tools.add_transcript(wiki=WIKI, messages=messages, backlog=True)
            await tools.drained(WIKI, seconds=7200)
            await tools.register_scanned_entities(wiki=WIKI)
            await tools.dream(wiki=WIKI, apply=True, wait=300)
            await Wiki(tools, WIKI).embedded(service)
    building.rename(home)
