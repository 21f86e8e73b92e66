"""Finds a peer's fastest settings for each collective, on this machine."""

from __future__ import annotations

import sys
from statistics import geometric_mean

from peers import PEERS, Bench, Failure, Settings


def fastest_settings(bench: Bench, collectives: list[str]) -> dict[str, Settings]:
    """The machine's speed drifts between runs, so each is judged by its time over rondo's."""
    candidates = PEERS[bench.name].candidates
    flags = f"--collective {','.join(collectives)} --sizes 8,4K,64K,1M,4M --repeats 2"
    best: dict[str, tuple[float, Settings]] = {}
    for settings in candidates if collectives else ():
        try:
            report, _ = bench.run(flags, settings, limit=120)
        except Failure as failure:
            if settings is candidates[0]:
                raise
            print(f"rondo: leaving out {settings}, since {failure}", file=sys.stderr)
            continue
        for series in report["series"]:
            name, rows = series["collective"], series["rows"]
            ratio = geometric_mean(row["ratio"] for row in rows)
            is_right = not any(row["mpi"]["wrong"] for row in rows)
            if is_right and (name not in best or ratio < best[name][0]):
                best[name] = ratio, settings
    return {name: settings for name, (_, settings) in best.items()}
