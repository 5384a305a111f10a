"""A folder that is synced with the core in this process, and a wiki with one of everything."""

import json
from dataclasses import dataclass

from tests.support.plans import add, read_briefing, source, supersede
from wikifold.client.sync.disk import Disk, as_zip, files_for_import
from wikifold.client.sync.folder import SyncedFolder
from wikifold.features.vault.export import export_wiki
from wikifold.operations.folders import import_folder
from wikifold.store.tables import Alias, Evidence, Message, Page, Statement, TimelineEntry, Transcript
from wikifold.wiki.files.manifest import Pull


class InProcess:
    """Stands where the CLI has its HTTP client."""

    def __init__(self, ctx):
        self.ctx = ctx

    def upload(self, operation, data, wiki, folder):
        data.seek(0)
        return json.loads(import_folder(self.ctx, wiki, data, folder).model_dump_json())

    def download(self, operation, body, into, wiki):
        export_wiki(self.ctx, wiki, into, Pull.model_validate_json(body))


class Vault:
    def __init__(self, desk, root):
        self.desk, self.root = desk, root
        root.mkdir(parents=True, exist_ok=True)

    def __truediv__(self, path):
        return self.root / path

    def _run(self, **options):
        return SyncedFolder(Disk(self.root), InProcess(self.desk.ctx), self.desk.wiki, **options)

    def export(self, **options):
        return self._run(**options).export()

    def sync(self, **options):
        return self._run(**options).sync()

    def drift(self):
        return self._run().drift()

    def import_into(self, desk):
        disk = Disk(self.root)
        with as_zip(files_for_import(disk, disk.scan())) as data:
            return import_folder(desk.ctx, desk.wiki, data, str(self.root))

    def write(self, files):
        for path, text in files.items():
            (self / path).parent.mkdir(parents=True, exist_ok=True)
            (self / path).write_bytes(text if isinstance(text, bytes) else text.encode())
        return self

    def read(self, path):
        return (self / path).read_text(encoding="utf-8")

    def edit(self, path, old, new):
        assert old in self.read(path)
        self.write({path: self.read(path).replace(old, new, 1)})

    def paths(self, pattern="*"):
        """Of the files that a person sees."""
        found = (path.relative_to(self.root).as_posix() for path in self.root.rglob(pattern) if path.is_file())
        return sorted(path for path in found if not path.startswith("."))

    def everything(self):
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}


@dataclass
class Story:
    first: str
    second: str  # it alone speaks of Zanzibar
    house: str
    garden: str


async def furnish(desk, model):
    house = {"page": "new1", "title": "House", "type": "project", "shelf": "Home", "tags": ["paint"]}
    facts = ["The gate is green.", "The door is red.", "The roof is 4 metres high."]
    model.script.append(
        {
            "pages": [house | {"summary": "A red door.", "rests_on": ["a2"]}, {"page": "new2", "title": "Garden"}],
            "add": [
                *(add("new1", fact, heading="Outside") for fact in facts),
                add("new2", "Roses grow by the wall.", 2),
            ],
            "relate": [{"page": "new2", "relation": "part-of", "target": "new1", "sources": source(2, "by the wall")}],
            "name": [{"name": "Rose Cottage", "aliases": ["the cottage"], "type": "project", "page": "new1"}],
        }
    )
    roses = "Roses grow by the wall. That is at Rose Cottage, or just the cottage."
    first = await desk.file(" ".join(facts), roses, on="2026-03-01T23:30:00-08:00", title="Colours")

    def second_plan(request):
        briefed = read_briefing(request.briefing)
        return {
            "pages": [{"page": "new1", "title": "Zanzibar Paints", "summary": "Zanzibar delivers."}],
            "supersede": [supersede(briefed.handle("gate"), "The gate is Zanzibar blue.")],
            "confirm": [{"statement": briefed.handle("door"), "sources": source(1, "The door is still red")}],
            "add": [add("new1", "Zanzibar delivers on Mondays.")],
            "name": [{"name": "Zanzibar Ltd", "aliases": ["Zanzi"], "page": "new1"}],
        }

    model.script.append(second_plan)
    said = "The gate is Zanzibar blue. The door is still red. Zanzibar delivers on Mondays. Zanzi is Zanzibar Ltd."
    second = await desk.file(said, on="2026-04-01", title="Zanzibar", external_id="chat-2")
    pages = await desk.pages()
    return Story(first.transcript_id, second.transcript_id, pages["House"].page_id, pages["Garden"].page_id)


def picture(desk):
    """All that a wiki holds, with each id replaced by what it stands for, so that two wikis can be compared."""
    everywhere = {page.id: page for page in desk.rows(Page, Page.wiki_id == desk.wiki)}
    transcripts = desk.rows(Transcript, Transcript.wiki_id == desk.wiki)
    homes = {}
    for key, page in everywhere.items():
        while page.merged_into:
            page = everywhere[page.merged_into]
        homes[key] = page
    pages = {key: page for key, page in homes.items() if page.status != "deleted"}
    names = {key: f"<{page.title} {page.created_at}>" for key, page in pages.items()}
    names |= {one.id: f"<{one.created_at}>" for one in transcripts}
    statements = desk.rows(Statement, Statement.page_id.in_(pages), Statement.state != "undone")
    texts = {one.id: one.text for one in statements}

    def rows(found, *fields, **more):
        lines = [
            repr([*(getattr(row, name) for name in fields), *(read(row) for read in more.values())]) for row in found
        ]
        for key, name in names.items():
            lines = [line.replace(key, name) for line in lines]
        return sorted(lines)

    live = [page for key, page in pages.items() if key == page.id]
    own = [page.id for page in live]
    said = ("said_at", "utc_offset", "date_assumed", "undated")
    return {
        "pages": rows(live, "title", "content", "type", "status", "tags", "shelf", "created_at"),
        "statements": rows(
            statements,
            *("page_id", "text", "state", "said_at", "by_hand", "reworded", "quoted"),
            successor=lambda one: texts.get(one.successor_id),
        ),
        "evidence": rows(
            desk.rows(Evidence, Evidence.statement_id.in_(texts)),
            *("transcript_id", "message", "quote", "speaker", *said),
            statement=lambda item: texts[item.statement_id],
        ),
        "timeline": rows(
            desk.rows(TimelineEntry, TimelineEntry.page_id.in_(pages)),
            *("page_id", "at", "day", "event", "transcript_id", "message", "by_hand"),
            statement=lambda entry: texts.get(entry.statement_id),
        ),
        "names": sorted(
            {
                *rows(desk.rows(Alias, Alias.page_id.in_(own)), "page_id", "key"),
                *rows(live, "id", "title_key"),
            }
        ),
        "transcripts": rows(transcripts, "title", "opening", "external_id", "occurred_at", "status", "next_number"),
        "messages": rows(
            desk.rows(Message, Message.transcript_id.in_(names)),
            *("transcript_id", "number", "position", "role", "name", "at", "retired", "content", *said),
        ),
    }
