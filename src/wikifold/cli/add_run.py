"""The steps of `wikifold add`. Apart from the command, so that `--help` does not load the readers."""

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
from wikifold.base.errors import InternalError, NotFoundError, SetupError
from wikifold.base.files.problems import ReadProblem
from wikifold.base.settings import Settings
from wikifold.base.text import plural
from wikifold.base.vocabulary import WAITING
from wikifold.cli.output import ask_if_attended, say, show, warn
from wikifold.client.rest import ServiceClient
from wikifold.features.importers.backlog import ImportFilter, ImportQueue, label, tokens_in
from wikifold.features.importers.counts import closing_counts, in_words
from wikifold.features.importers.files import Found, read_path, read_stream
from wikifold.features.importers.quiet_files import QuietFiles
from wikifold.llm.budgets import estimate
from wikifold.wiki.transcripts.conversation import Conversation

Stored = dict[str, Any]
_Item = TypeVar("_Item")

_WORTH_ASKING_DOLLARS = 1
_PASSING_PAUSES = ("rate_limited", "provider_down")

_POLL_SECONDS = (0.2, 10)  # least and most


def read_all(paths: Iterable[Path]) -> Iterator[Found]:
    for path in paths:
        yield from read_stream(sys.stdin.buffer, "", "standard input") if str(path) == "-" else read_path(path)


@contextmanager
def gathered(found: Iterable[Found], selection: ImportFilter) -> Iterator[ImportQueue]:
    with closing(ImportQueue(selection)) as backlog:
        backlog.gather(_progress(found, "Reading"))
        yield backlog


def zone_of_wiki(wiki: str) -> tzinfo:
    """A wiki that is yet to be made will have the service's zone."""
    service = ServiceClient()
    try:
        name = service.call("GET", "/wiki", wiki=wiki)["time_zone"]
    except NotFoundError:
        name = service.call("GET", "/status")["time_zone"]
    try:
        return zone_named(name)
    except ZoneInfoNotFoundError:  # the service's TZ is a rule, which has no name
        return zone_named()


def preview(backlog: ImportQueue, *, unless_in: str | None, as_json: bool) -> None:
    """Written as it goes, since the list is as large as the export."""
    bodies = _not_filed(backlog, unless_in) if unless_in else backlog.as_read()
    if as_json:
        sys.stdout.buffer.write(b"[")
        sys.stdout.buffer.writelines(b"%s\n%s" % (b"," if number else b"", body) for number, body in enumerate(bodies))
        click.echo(b"\n]")
        return
    messages, tokens = 0, []
    for one in map(Conversation.model_validate_json, bodies):
        day = localize(one.occurred_at, backlog.zone).date().isoformat() if one.occurred_at else "no date"
        say(f"{day:10}  {label(one)}: {plural(len(one.messages), 'message')}")
        messages += len(one.messages)
        tokens.append(tokens_in(one))
    found = f"{plural(len(tokens), 'conversation')}{' not filed yet' if unless_in else ''}"
    cost = estimate(Settings.from_environment().model, tokens)
    say(f"{found}, {plural(messages, 'message')}, {backlog.skipped:,} skipped. {cost}")


def add_to_wiki(
    backlog: ImportQueue, wiki: str, *, ask: bool, as_json: bool, wait: bool = False, again: bool = False
) -> None:
    wiki_id, import_id, stored = None, None, list[Stored]()
    arrivals: Counter[str] = Counter()
    if len(backlog):
        service = ServiceClient()
        _agree_on_cost(service, backlog, ask=ask)
        wiki_id = service.wiki_id_or_new(wiki)
        try:
            for _, one in _progress(_send(service, wiki_id, backlog, again=again), "Adding", len(backlog)):
                arrivals[one["arrival"]] += 1
                import_id = one.pop("import_id")
                if notice := one["reason"] or one.get("warning"):
                    backlog.problems.append(ReadProblem(one["title"], notice, notice=True, skipped=0))
                if not one["reason"] and (wait or as_json):
                    stored.append(one)
        except (KeyboardInterrupt, SetupError):
            warn(
                f"Stopped after at least {arrivals.total():,} of {len(backlog):,}. Run the same command again to go on."
            )
            raise
        if wait:
            backlog.problems += _wait(service, stored)
    counts = closing_counts(arrivals, backlog.skipped)
    problems = [str(problem) for problem in backlog.problems if not problem.notice]
    notices = [str(problem) for problem in backlog.problems if problem.notice]
    has_news = counts["new"] or counts["extended"] or counts["edited"]
    ending = " All filed." if wait else " `wikifold status` shows how filing is going." if has_news else ""
    result = {"wiki_id": wiki_id, "counts": counts, "transcripts": stored, "problems": problems, "notices": notices}
    summary = f"{in_words(counts)}.{ending if arrivals and not problems else ''}"
    show(as_json, result | {"import_id": import_id}, summary)
    if import_id and len(backlog) > 1 and not as_json:
        warn(f"To take them back: wikifold undo {import_id} --whole-import")


def _progress(items: Iterable[_Item], verb: str, total: int | None = None) -> Iterable[_Item]:
    """A bar on a terminal, once the step has proved slow enough to need one."""
    return tqdm(items, desc=verb, total=total, unit=" conversations", delay=0.5, leave=False, disable=None)


def _agree_on_cost(service: ServiceClient, backlog: ImportQueue, *, ask: bool) -> None:
    status = service.call("GET", "/status")
    cost = estimate(status["librarian"], backlog.token_counts())
    if cost.cost >= _WORTH_ASKING_DOLLARS:
        warn(f"{cost} What is filed already costs nothing again. The cap is ${status['daily_budget']:.2f} a day.")
        if ask:
            ask_if_attended("Go on?")


def _send(service: ServiceClient, wiki_id: str, backlog: ImportQueue, **flags: bool) -> Iterator[tuple[bytes, Stored]]:
    import_id = None
    for batch in backlog.batches():
        options = json.dumps({"backlog": len(backlog) > 1, "import_id": import_id, **flags}).encode()
        body = b'{"conversations":[%s],%s' % (b",".join(batch), options[1:])
        reply = service.post(f"/wikis/{wiki_id}/transcripts/batch", body)
        import_id = reply["import_id"]
        yield from zip(batch, (one | {"import_id": import_id} for one in reply["transcripts"]), strict=True)


def _not_filed(backlog: ImportQueue, wiki: str) -> Iterator[bytes]:
    service = ServiceClient()
    with suppress(NotFoundError):
        answers = _send(service, service.wiki_id(wiki), backlog, dry_run=True)
        return (body for body, one in answers if one["arrival"] not in ("unchanged", "skipped"))
    return backlog.as_read()


def _wait(service: ServiceClient, stored: list[Stored]) -> Iterator[ReadProblem]:
    """Brings each up to date, with its receipt, once it is filed."""
    started = time.monotonic()
    for one in _progress(stored, "Filing", len(stored)):
        while True:
            one.update(service.call("GET", f"/transcripts/{one['transcript_id']}/receipt"))
            if one["paused"] and one["paused"]["code"] not in _PASSING_PAUSES:
                yield ReadProblem("Filing is paused, and the transcripts wait", one["paused"]["reason"], skipped=0)
                return
            if one["status"] not in WAITING:
                break
            time.sleep(min(0.02 + (time.monotonic() - started) / 50, 1))
        if one["status"] == "failed":
            reason = f"{one['receipt']['error']} `wikifold retry` tries again."
            yield ReadProblem(f"Transcript:{one['transcript_id']} failed", reason, skipped=0)


def watch(
    paths: tuple[Path, ...], selection: ImportFilter, wiki: str, quiet_seconds: float, *, ask: bool, as_json: bool
) -> NoReturn:
    files = QuietFiles(paths, quiet_seconds)
    reported: set[ReadProblem] = set()
    outage = ""
    warn(f"Watching. A file is added once it has been quiet for {quiet_seconds:g} seconds. Ctrl-C stops.")
    while True:
        if due := files.due():
            try:
                if outage:  # reading everything again for each try would keep a core busy
                    ServiceClient().call("GET", "/status")
                with gathered(_read(paths, due), selection) as backlog:
                    if len(backlog):
                        add_to_wiki(backlog, wiki, ask=ask, as_json=as_json)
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


def _read(paths: tuple[Path, ...], due: Collection[str]) -> Iterator[Found]:
    for path in paths:
        if path.is_dir() or str(path) in due:
            yield from read_path(path, only=due)
