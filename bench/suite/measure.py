"""Measures the parts against each peer, and prints the figures. bench/run builds for it."""

from __future__ import annotations

import argparse
import json
import sys
import time
from pathlib import Path

import results
from digest import digest
from parts import PARTS, Run
from peers import PEERS, Bench, Failure, cores
from results import PeerResults, Series
from tables import TABLES
from targets import targets_table
from trial import fastest_settings


def choose_parts(text: str) -> list[str]:
    names = list(PARTS) if text == "all" else list(dict.fromkeys(text.split(",")))
    for name in names:
        if name not in PARTS:
            raise Failure(
                f"PARTS must be all, or some of {', '.join(PARTS)}, not '{name}'"
            )
    return names


def runs_for(peer: str, peers: list[str], parts: list[str]) -> list[Run]:
    runs: list[Run] = []
    for part in (PARTS[name] for name in parts):
        takers = [each for each in peers if each in part.peers] or peers[:1]
        if not part.peers or peer in takers:
            runs += part.runs
    return runs


def measure(
    bench: Bench, runs: list[Run], repeats: int | None, found: PeerResults
) -> None:
    """Saves after each run, and leaves the whole output of each in the peer's build."""
    print(f"## {found.title}", flush=True)
    began = time.monotonic()
    fastest = fastest_settings(
        bench, sorted({run.collective for run in runs if run.collective})
    )
    print(f"{time.monotonic() - began:5.0f} s  a trial of its settings", flush=True)
    folder = bench.build / "headline"
    folder.mkdir(exist_ok=True)
    for run in runs:
        began = time.monotonic()
        flags = f"{run.flags} --repeats {repeats or run.repeats}"
        settings = fastest.get(run.collective or "", PEERS[bench.name].candidates[0])
        settings = {n: v for n, v in settings.items() if n not in run.without}
        report, table = bench.run(flags, settings, run.ranks)
        file = folder / run.name.replace(" ", "-")
        file.with_suffix(".json").write_text(json.dumps(report, indent=1))
        file.with_suffix(".txt").write_text(table)
        rows = digest(report)
        found.runs[run.name] = Series(flags, report["variables"], rows)
        results.add(bench.build.parent / "results", bench.name, found)
        is_wrong = any("mpi_wrong" in row.figures for row in rows)
        remark = ", in which MPI gave wrong values" if is_wrong else ""
        print(f"{time.monotonic() - began:5.0f} s  {run.name}{remark}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--build", type=Path, required=True, help="holds each peer's build"
    )
    parser.add_argument("--parts", default="all")
    parser.add_argument("--repeats")
    parser.add_argument("peers", nargs="*", help="with none, it only checks the flags")
    asked = parser.parse_args()
    parts = choose_parts(asked.parts)
    if asked.repeats and not (asked.repeats.isdecimal() and int(asked.repeats) > 0):
        raise Failure(f"REPEATS must be a positive whole number, not '{asked.repeats}'")
    if not asked.peers:
        return
    if cores() < 2:
        print(
            "rondo: two ranks share the only core, so ignore the times", file=sys.stderr
        )

    benches = {name: Bench(name, asked.build / name) for name in asked.peers}
    systems = {name: bench.verify() for name, bench in benches.items()}
    fresh = {
        name: PeerResults(system["mpi"], system["processor"], system["compiler"])
        for name, system in systems.items()
    }
    for name, bench in benches.items():
        if runs := runs_for(name, list(benches), parts):
            measure(bench, runs, asked.repeats and int(asked.repeats), fresh[name])
    for title, make in (*TABLES.items(), ("targets", targets_table)):
        if table := make(fresh):
            print(f"\n## {title}\n\n{table.text(aligned=True)}")


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"rondo: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
