"""python -m benchmarks.cluster [all|drain|fill|databases] [--wikis N] [--transcripts N]

`drain` is the comparison of one worker with three, alone. `fill` is the cost of filing, with nothing killed.
`databases` compares one service on SQLite with one on PostgreSQL.
"""

import argparse

from benchmarks.cluster import databases, draining, filling, resting
from benchmarks.cluster.rig import Rig


def show_everything(rig, wikis, transcripts):
    rig.apis, rig.workers = rig.cluster.start(apis=2, workers=3)
    without_wikis, _ = resting.watch_idle(rig)
    filling.create_wikis(rig, wikis)
    rig.model.seconds_per_call = 0.2  # long enough for a kill to fall in mid-call
    filling.fill(rig, transcripts, killing=True)
    filling.verify(rig)
    with_wikis, events = resting.watch_idle(rig)
    resting.open_wikis(rig)
    draining.compare_workers(rig)
    filling.verify(rig)
    assert events == 0 and with_wikis < without_wikis * 1.5, "idle wikis are polled"


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("part", nargs="?", choices=["all", "drain", "fill", "databases"], default="all")
    parser.add_argument("--wikis", type=int, default=1_000)
    parser.add_argument("--transcripts", type=int, default=10_000)
    arguments = parser.parse_args()
    if arguments.part == "databases":
        return databases.compare_databases()
    with Rig() as rig:
        if arguments.part == "all":
            return show_everything(rig, arguments.wikis, arguments.transcripts)
        rig.apis, rig.workers = rig.cluster.start(apis=2, workers=3 if arguments.part == "fill" else 0)
        if arguments.part == "fill":
            filling.create_wikis(rig, arguments.wikis)
            filling.fill(rig, arguments.transcripts, killing=False)
        else:
            filling.create_wikis(rig, draining.BACKLOG)
            draining.compare_workers(rig)
        return filling.verify(rig)


if __name__ == "__main__":
    main()
