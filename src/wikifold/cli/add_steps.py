"""The steps of `wikifold add`, kept apart from the command so that `--help` does not load the importers."""

import json
import sys
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import tzinfo
from pathlib import Path
from typing import Any, NoReturn, TypeVar
from zoneinfo import ZoneInfoNotFoundError

import click
from tqdm import tqdm

from wikifold.base.clock import localize, zone_named
from wikifold.base.errors import InternalError, NotFoundError, ReadProblem, SetupError
from wikifold.base.settings import Settings
from wikifold.base.text import plural
from wikifold.base.vocabulary import WAITING
from wikifold.cli.common import ask_if_attended, say, show, wants_json, warn
from wikifold.client.rest import ServiceClient, call
from wikifold.features.importers.backlog import (
    ImportFilter,
    ImportQueue,
    display_title,
    in_words,
    outcome_counts,
    tokens_in,
)
from wikifold.features.importers.files import QuietFiles, ReadResult, read_path, read_stream
from wikifold.llm.budgets import estimate
from wikifold.wiki.transcripts.conversation import Conversation

StoredTranscript = dict[str, Any]
_Item = TypeVar("_Item")

_CONFIRM_FROM_DOLLARS = 1
_TEMPORARY_PAUSES = ("rate_limited", "provider_down")

_DIGESTS_SHOWN = 5
_RECEIPT_COUNTS = ("added", "confirmed", "superseded", "closed", "disputed", "outdated", "withdrawn")

_POLL_SECONDS = (0.2, 10)  # shortest and longest


def read_all(paths: Iterable[Path]) -> Iterator[ReadResult]:
    for path in paths:
        yield from read_stream(sys.stdin.buffer, "", "standard input") if str(path) == "-" else read_path(path)


@contextmanager
def build_backlog(items: Iterable[ReadResult], selection: ImportFilter) -> Iterator[ImportQueue]:
    with closing(ImportQueue(selection)) as backlog:
        backlog.gather(_with_progress_bar(items, "Reading"))
        yield backlog


def zone_of_wiki(wiki: str) -> tzinfo:
    """The wiki's time zone, or the service's if the wiki does not exist yet."""
    service = ServiceClient()
    try:
        name = service.call("find_wiki", wiki=wiki)["time_zone"]
    except NotFoundError:
        name = service.call("get_status")["time_zone"]
    try:
        return zone_named(name)
    except ZoneInfoNotFoundError:  # the service's TZ is a rule, which has no name
        return zone_named()


def preview(backlog: ImportQueue, *, unless_in: str | None) -> None:
    """Print what would be added. The list is streamed, since it is as large as the export."""
    bodies = _not_filed(backlog, unless_in) if unless_in else backlog.as_read()
    if wants_json():
        sys.stdout.buffer.write(b"[")
        sys.stdout.buffer.writelines(b"%s\n%s" % (b"," if number else b"", body) for number, body in enumerate(bodies))
        click.echo(b"\n]")
        return
    messages, tokens = 0, []
    for conversation in map(Conversation.model_validate_json, bodies):
        day = (
            localize(conversation.occurred_at, backlog.zone).date().isoformat()
            if conversation.occurred_at
            else "no date"
        )
        say(f"{day:10}  {display_title(conversation)}: {plural(len(conversation.messages), 'message')}")
        messages += len(conversation.messages)
        tokens.append(tokens_in(conversation))
    summary = f"{plural(len(tokens), 'conversation')}{' not filed yet' if unless_in else ''}"
    cost = estimate(Settings.from_environment().model, tokens)
    say(f"{summary}, {plural(messages, 'message')}, {backlog.skipped:,} skipped. {cost}")


def add_to_wiki(backlog: ImportQueue, wiki: str, *, ask: bool, wait: bool = False, again: bool = False) -> None:
    wiki_id, import_id, stored = None, None, list[StoredTranscript]()
    arrivals: Counter[str] = Counter()
    if len(backlog):
        service = ServiceClient()
        _confirm_cost(service, backlog, ask=ask)
        wiki_id = service.wiki_id_or_new(wiki)
        try:
            for _, transcript in _with_progress_bar(
                _send(service, wiki_id, backlog, again=again), "Adding", len(backlog)
            ):
                arrivals[transcript["arrival"]] += 1
                import_id = transcript.pop("import_id")
                if notice := transcript["reason"] or transcript.get("warning"):
                    backlog.problems.append(ReadProblem(transcript["title"], notice, notice=True, skipped=0))
                if not transcript["reason"] and (wait or wants_json()):
                    stored.append(transcript)
        except (KeyboardInterrupt, SetupError):
            warn(
                f"Stopped after at least {arrivals.total():,} of {len(backlog):,}. Run the same command again to go on."
            )
            raise
        if wait:
            backlog.problems += _wait_until_filed(service, stored)
    counts = outcome_counts(arrivals, backlog.skipped)
    problems = [str(problem) for problem in backlog.problems if not problem.notice]
    notices = [str(problem) for problem in backlog.problems if problem.notice]
    has_news = counts["new"] or counts["extended"] or counts["edited"]
    ending = " All filed." if wait else " `wikifold status` shows how filing is going." if has_news else ""
    result = {"wiki_id": wiki_id, "counts": counts, "transcripts": stored, "problems": problems, "notices": notices}
    summary = f"{in_words(counts)}.{ending if arrivals and not problems else ''}"
    show(result | {"import_id": import_id}, "\n".join([*(_receipt_lines(stored) if wait else ()), summary]))
    if import_id and len(backlog) > 1 and not wants_json():
        warn(f"To take them back: wikifold undo {import_id} --whole-import")


def _receipt_lines(stored: list[StoredTranscript]) -> Iterator[str]:
    """The digests of a few conversations, and the counts of all."""
    receipts = [(transcript["title"], transcript["receipt"]) for transcript in stored if transcript.get("receipt")]
    for title, receipt in receipts if len(stored) <= _DIGESTS_SHOWN else ():
        if digest := receipt.get("digest"):
            yield from (title, *(f"  {line}" for line in _digest_lines(digest)), "")
    totals = {name: sum(receipt.get(name, 0) for _, receipt in receipts) for name in _RECEIPT_COUNTS}
    if any(totals.values()):
        yield f"Statements: {', '.join(f'{count:,} {name}' for name, count in totals.items() if count)}."


def _digest_lines(digest: dict[str, Any]) -> Iterator[str]:
    more = digest.get("more", {})
    for name, items in ((name, items) for name, items in digest.items() if name != "more"):
        yield name.capitalize()
        for item in items:
            if "old" in item:
                yield from (f"  - {item['old']}", f"    {'or' if name == 'disputed' else 'now'}: {item['new']}")
            else:
                details = [item.get("owner"), item.get("due") and f"due {item['due']}", item.get("status")]
                yield f"  - {item['text']}" + (f" ({', '.join(filter(None, details))})" if any(details) else "")
        if name in more:
            yield f"  and {more[name]:,} more"


def _with_progress_bar(items: Iterable[_Item], verb: str, total: int | None = None) -> Iterable[_Item]:
    """Show a progress bar on a terminal, once the step has proved slow enough to need one."""
    return tqdm(items, desc=verb, total=total, unit=" conversations", delay=0.5, leave=False, disable=None)


def _confirm_cost(service: ServiceClient, backlog: ImportQueue, *, ask: bool) -> None:
    status = service.call("get_status")
    cost = estimate(status["librarian"], backlog.token_counts())
    if cost.cost >= _CONFIRM_FROM_DOLLARS:
        warn(f"{cost} What is filed already costs nothing again. The cap is ${status['daily_budget']:.2f} a day.")
        if ask:
            ask_if_attended("Go on?")


def _send(
    service: ServiceClient, wiki_id: str, backlog: ImportQueue, **flags: bool
) -> Iterator[tuple[bytes, StoredTranscript]]:
    import_id = None
    for batch in backlog.batches():
        options = json.dumps({"backlog": len(backlog) > 1, "import_id": import_id, **flags}).encode()
        body = b'{"conversations":[%s],%s' % (b",".join(batch), options[1:])
        reply = service.upload("add_transcripts", body, wiki=wiki_id)
        import_id = reply["import_id"]
        yield from zip(
            batch, (transcript | {"import_id": import_id} for transcript in reply["transcripts"]), strict=True
        )


def _not_filed(backlog: ImportQueue, wiki: str) -> Iterator[bytes]:
    service = ServiceClient()
    with suppress(NotFoundError):
        results = _send(service, service.wiki_id(wiki), backlog, dry_run=True)
        return (body for body, transcript in results if transcript["arrival"] not in ("unchanged", "skipped"))
    return backlog.as_read()


def _wait_until_filed(service: ServiceClient, stored: list[StoredTranscript]) -> Iterator[ReadProblem]:
    """Poll each transcript until it is filed, updating it in place with its receipt. Yields failures and pauses."""
    started = time.monotonic()
    for transcript in _with_progress_bar(stored, "Filing", len(stored)):
        while True:
            transcript.update(service.call("get_receipt", transcript_id=transcript["transcript_id"]))
            if transcript["paused"] and transcript["paused"]["code"] not in _TEMPORARY_PAUSES:
                yield ReadProblem(
                    "Filing is paused, and the transcripts wait", transcript["paused"]["reason"], skipped=0
                )
                return
            if transcript["status"] not in WAITING:
                break
            time.sleep(min(0.02 + (time.monotonic() - started) / 50, 1))
        if transcript["status"] == "failed":
            reason = f"{transcript['receipt']['error']} `wikifold retry` tries again."
            yield ReadProblem(f"Transcript:{transcript['transcript_id']} failed", reason, skipped=0)


def watch(paths: tuple[Path, ...], selection: ImportFilter, wiki: str, quiet_seconds: float, *, ask: bool) -> NoReturn:
    files = QuietFiles(paths, quiet_seconds)
    reported: set[ReadProblem] = set()
    outage = ""
    warn(f"Watching. A file is added once it has been quiet for {quiet_seconds:g} seconds. Ctrl-C stops.")
    while True:
        if due := files.due():
            try:
                if outage:  # reading everything again for each try would keep a core busy
                    call("get_status")
                with build_backlog(_read_due_files(paths, due), selection) as backlog:
                    if len(backlog):
                        add_to_wiki(backlog, wiki, ask=ask)
                    warn(*(str(problem) for problem in backlog.problems if problem not in reported))
                    reported.update(backlog.problems)
            except (SetupError, InternalError) as error:
                if outage != str(error):
                    warn(f"{error} The files will be added when it answers.")
                outage = str(error)
            else:
                files.mark_handled(due)
                ask, outage = False, ""  # after the start, nobody is there to answer
        time.sleep(min(max(quiet_seconds / 10, _POLL_SECONDS[0]), _POLL_SECONDS[1]))


def _read_due_files(paths: tuple[Path, ...], due: Collection[str]) -> Iterator[ReadResult]:
    for path in paths:
        if path.is_dir() or str(path) in due:
            yield from read_path(path, only=due)
