"""The fault campaign at length: python -m benchmarks.faults --help"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

from tests.faults.campaign import Campaign, shuffled_faults
from tests.faults.faults import FAULTS
from tests.faults.launcher import BUGS
from tests.faults.site import LAYOUTS, Site

_TARGET_SECONDS = 10


def main():
    parser = argparse.ArgumentParser(description="Strikes a working Wikifold with faults, then checks every promise.")
    parser.add_argument("layout", choices=LAYOUTS)
    parser.add_argument("--faults", type=int, default=500, help="with 0, no request may fail at all")
    parser.add_argument("--transcripts", type=int, default=10, help="for each fault, or in all")
    parser.add_argument("--clients", type=int, default=4)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=FAULTS, metavar="FAULT", help=f"in turn, of {', '.join(FAULTS)}")
    parser.add_argument("--minutes", type=float, help="strike for no longer than this")
    parser.add_argument("--plant", choices=BUGS, default="none", help="a bug that the campaign must find")
    parser.add_argument("--logs", type=Path, help="a folder for the service's logs and result.json")
    options = parser.parse_args()

    logs = options.logs or Path(tempfile.mkdtemp(prefix="wikifold-faults-"))
    names = shuffled_faults(options.layout, options.faults, options.seed)
    names = (options.only * options.faults)[: options.faults] if options.only else names
    until = options.minutes and time.monotonic() + 60 * options.minutes
    with Site(options.layout, logs, bug=options.plant) as site:
        print(f"Logs are in {logs}. The disk is {'a tmpfs' if site.disk.is_mounted else 'a limit on file size'}.")
        campaign = Campaign(site, options.seed, options.clients)
        if names:
            result = campaign.strike(names, options.transcripts, until, _say)
        else:
            result = campaign.crowd(options.transcripts)
    (logs / "result.json").write_text(json.dumps(asdict(result)))

    by_fault = defaultdict(list)
    for strike in result.strikes:
        by_fault[strike.fault].append(strike)
    print(f"\n| Fault | Strikes | Resumed, median | Longest | Over {_TARGET_SECONDS} s | Load, median |\n{'|---' * 6}|")
    for name in filter(by_fault.get, FAULTS):
        seconds = [strike.resumed for strike in by_fault[name]]
        print(
            f"| `{name}` | {len(seconds)} | {statistics.median(seconds):.1f} s | {max(seconds):.1f} s "
            f"| {sum(one > _TARGET_SECONDS for one in seconds)} "
            f"| {statistics.median(strike.load for strike in by_fault[name]):.1f} |"
        )
    print(f"\n{len(result.strikes)} faults. Acknowledged: {result.done}. Answers: {result.statuses}.")
    print(*result.problems, f"{len(result.problems)} problems.", sep="\n")
    sys.exit(bool(result.problems))


def _say(strike):
    print(f"{strike.fault:<22} filing resumed after {strike.resumed:5.1f} s, at load {strike.load}", flush=True)


if __name__ == "__main__":
    main()
