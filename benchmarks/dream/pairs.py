"""How many contradictions reach the model, among real pages; and how the audit's cost follows change."""

from collections import Counter
from pathlib import Path

from benchmarks.dream.bench import open_desk
from benchmarks.search import datasets
from tests.support.planting import auditor, plant
from wikifold.features.dream.audit import progress
from wikifold.features.dream.repairs import wording_hash
from wikifold.librarian.briefing.pages import read_page
from wikifold.store.tables import Page

CONFLICTS = [
    line.split(" | ") for line in Path(__file__).with_name("conflicts.txt").read_text().splitlines() if line[0] != "#"
]
STATEMENTS_PER_PAGE = 12


def sentences(data):
    """What people said in LoCoMo's conversations, to surround each planted statement."""
    talks = (talk for collection in datasets.locomo(data) for talk in collection.conversations)
    said = (part.strip() for talk in talks for message in talk.messages for part in message["content"].split(". "))
    return iter(
        dict.fromkeys(
            f"{part}." for part in said if 40 < len(part) < 160 and part.replace(" ", "").replace(",", "").isalpha()
        )
    )


async def measure(data, other_pages):
    seen, paired = set(), []

    def answer(shown):
        pairs = {frozenset(shown.statements[handle] for handle in pair) for pair in shown.pairs}
        paired.append(len(pairs))
        seen.update(pairs)
        return {}

    async with open_desk(auditor(answer)) as (desk, model):
        filler = sentences(data)
        for markdown in datasets.tldr(data, other_pages).values():
            await desk.create_page(wiki=desk.wiki, title=datasets.title_of(markdown), content=markdown)
        for _, title, older, other_title, _ in CONFLICTS:
            around = [next(filler) for _ in range(STATEMENTS_PER_PAGE)]
            await plant(desk, title, *around[:4], older, *around[4:9], on="2026-03-01")
            await plant(desk, other_title, *around[9:], on="2026-03-01")
        take_as_audited(desk)
        for *_, title, newer in CONFLICTS:
            await plant(desk, title, newer, on="2026-09-01")
        await desk.embedded()
        report = await desk.dream_now(apply=False)

        await plant(desk, "Billing", "Reminders go out ten days after an invoice.")
        one = await desk.dream_now(apply=False)
        tokens = sum(model.requests[-1].usage.values())
    found = Counter(wording for wording, _, older, _, newer in CONFLICTS if frozenset((older, newer)) in seen)
    each = ", ".join(
        f"{wording} {found[wording]}/{total}" for wording, total in Counter(c[0] for c in CONFLICTS).items()
    )
    print(f"{report.pages_linted:,} pages: {found.total()}/{len(CONFLICTS)} contradictions reached the model ({each})")
    print(f"  in {report.pairs} pairs and {report.calls} calls, for ${report.cost:.3f}")
    print(f"  One more statement: {one.calls} call, {tokens:,} tokens, ${one.cost:.4f}", flush=True)


def take_as_audited(desk):
    """As after earlier nights, so that only what is filed next is new."""
    with desk.services.database.writing() as session:
        for page in desk.rows(Page):
            progress.mark(session, page.id, map(wording_hash, read_page(session, page).statements), page.change)
