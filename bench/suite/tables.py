"""The tables that are made from the results of bench/run."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

from layout import Table, number, percent, ratio_text, size_text, time_text
from parts import COLLECTIVES, CROWDS, FORMS, SCRATCH_ALGORITHMS
from results import Results, Row, rows_by_peer

SHOWN_SIZES = (8, 256, 2**12, 2**16, 2**20, 2**24, 2**26)
FORM_RUNS = tuple(f"{form} {each}" for form in FORMS for each in FORMS[form])


def by_size(results: Results, run: str, caption: str) -> Table:
    found = rows_by_peer(results, run)
    lines = [
        [size_text(size)]
        + [ratio_text([r for r in rows if r.size == size]) for rows in found.values()]
        for size in SHOWN_SIZES
        if any(row.size == size for rows in found.values() for row in rows)
    ]
    if found:
        lines.append(["Geometric mean", *map(ratio_text, found.values())])
    return Table(caption, ["Size", *(results[peer].title for peer in found)], lines)


def allreduce(results: Results) -> Table:
    table = by_size(
        results,
        "allreduce",
        "Ratios for a float sum, out of place. The last two rows cover every power of two from 8 B to 64 MiB.",
    )
    if table:
        found = rows_by_peer(results, "allreduce").values()
        worst = (min(rows, key=lambda row: row["ratio"]) for rows in found)
        table.rows.append(
            ["Lowest", *(f"{number(r['ratio'])} at {size_text(r.size)}" for r in worst)]
        )
    return table


def shared(results: Results) -> Table:
    caption = (
        "Ratios with rondo's data in a `shared_buffer`, and MPI's in ordinary memory."
    )
    return by_size(results, "shared", caption)


def by_run(results: Results, runs: tuple[str, ...], caption: str) -> Table:
    peers = [peer for peer in results.values() if any(run in peer.runs for run in runs)]
    lines = [
        [run, *(ratio_text(p.runs[run].rows) if run in p.runs else "" for p in peers)]
        for run in runs
        if rows_by_peer(results, run)
    ]
    return Table(caption, ["Call", *(peer.title for peer in peers)], lines)


def collectives(results: Results) -> Table:
    caption = "Geometric means of the ratios at 8 B, 256 B, 4 KiB, 64 KiB, 1 MiB, 16 MiB and 64 MiB."
    return by_run(results, COLLECTIVES, caption)


def forms(results: Results) -> Table:
    caption = (
        "Geometric means of the ratios at 8 B, 256 B, 4 KiB, 64 KiB, 1 MiB and 8 MiB, against MPI's"
        " call of the same form. Strided data is every second float."
    )
    found = rows_by_peer(results, "strided allreduce").values()
    if ways := [row.way for rows in found for row in rows]:
        counts = (f'"{way}" at {ways.count(way)}' for way in sorted(set(ways)))
        caption += f" Of the {len(ways)} strided sums, MPI's faster way was {' and '.join(counts)}."
    return by_run(results, FORM_RUNS, caption)


def losses(results: Results) -> Table:
    def cell(rows: list[Row]) -> str:
        lost = [row for row in rows if round(row.figures.get("ratio", 1), 2) < 1]
        if not lost:
            return ""
        worst = min(lost, key=lambda row: row["ratio"])
        where = f" at {size_text(worst.size)}" if worst.size else ""
        return f"{len(lost)} of {len(rows)}, {number(worst['ratio'])}{where}"

    lines = [
        [
            run,
            *(
                cell(p.runs[run].rows) if run in p.runs else ""
                for p in results.values()
            ),
        ]
        for run in ("allreduce", "shared", *COLLECTIVES, *FORM_RUNS)
    ]
    return Table(
        "Where rondo is slower: at how many of the sizes, and its lowest ratio.",
        ["Call", *(peer.title for peer in results.values())],
        [line for line in lines if any(line[1:])],
    )


def floors(results: Results) -> Table:
    peer, rows = next(iter(rows_by_peer(results, "allreduce").items()), ("", []))
    return Table(
        "The time of allreduce in µs, with its spread in per cent, beside the floors. These are from"
        f" the run against {results[peer].title if peer else ''}.",
        ["Size", "rondo", "`memcpy`", "Round trip", "rondo over the greater floor"],
        [
            [
                size_text(row.size),
                time_text(row, "rondo"),
                number(row["memcpy"]),
                number(row["round_trip"]),
                number(row["rondo"] / max(row["memcpy"], row["round_trip"])),
            ]
            for row in rows
            if row.size in SHOWN_SIZES
        ],
    )


def cliffs(results: Results) -> Table:
    lines = []
    for run in ("allreduce", "shared", *COLLECTIVES, *FORM_RUNS):
        found = list(rows_by_peer(results, run).values())
        for step in zip(*map(pairwise, found)):
            if factors := [
                large["cliff"] for _, large in step if "cliff" in large.figures
            ]:
                sizes = " to ".join(size_text(row.size) for row in step[0])
                seen = f"{len(factors)} of {len(found)}"
                lines.append([run, sizes, ", ".join(map(number, factors)), seen])
    return Table(
        "Cliffs in rondo's time. One that shows in the run against only one MPI is likely to be noise.",
        ["Call", "Sizes", "Time changes by a factor of", "Runs"],
        lines,
    )


def float16(results: Results) -> Table:
    rows = next(iter(rows_by_peer(results, "float16").values()), [])
    lines = [
        [
            size_text(r.size),
            time_text(r, "rondo"),
            time_text(r, "other"),
            ratio_text([r]),
        ]
        for r in rows
    ]
    return Table(
        "Allreduce of `float16`, and of as many floats. Times are in µs, with their spread in per"
        " cent. Here a lower share is better.",
        ["Size in `float16`", "`float16`", "`float`", "Share"],
        lines and [*lines, ["Geometric mean", "", "", ratio_text(rows)]],
    )


def other_calls(results: Results) -> Table:
    found = rows_by_peer(results, "other-calls")
    names = dict.fromkeys(row.collective for rows in found.values() for row in rows)
    return Table(
        "Ratios at 8 B / 4 KiB / 1 MiB.",
        ["Call", *(results[peer].title for peer in found)],
        [
            [name]
            + [
                " / ".join(number(r["ratio"]) for r in rows if r.collective == name)
                for rows in found.values()
            ]
            for name in names
        ],
    )


def agreement(results: Results) -> Table:
    paths = {
        "agreement": "One node",
        "agreement-messages": "Messages alone, as between nodes",
    }
    return Table(
        "The extra time of an allreduce with agreement on, in per cent, with its standard error.",
        ["Path", "MPI", "8 B", "64 KiB", "1 MiB"],
        [
            [path, results[peer].title]
            + [f"{percent(r['cost'], 1)} ± {percent(r['error'], 1)}" for r in rows]
            for run, path in paths.items()
            for peer, rows in rows_by_peer(results, run).items()
        ],
    )


def overlap(results: Results) -> Table:
    works = {
        "sleep": "A sleep, so the rank's core is free",
        "computation": "A computation, so no core is free",
    }
    return Table(
        "The share of a 16 MiB allreduce that is hidden behind other work, which takes twice as long.",
        ["The other work", "MPI", "With the progress thread", "Without"],
        [
            [text, results[peer].title]
            + [
                f"{percent(row[f'{work}_{how}_thread'])}%"
                for how in ("with", "without")
            ]
            for work, text in works.items()
            for peer, (row,) in rows_by_peer(results, "overlap").items()
        ],
    )


def crowded(results: Results) -> Table:
    return Table(
        "An allreduce of 8 B on more ranks, in µs, with its spread in per cent.",
        ["Ranks", "rondo", "MPI", ""],
        [
            [
                str(ranks),
                time_text(row, "rondo"),
                time_text(row, "mpi"),
                results[peer].title,
            ]
            for ranks in CROWDS
            for peer, (row,) in rows_by_peer(results, f"ranks-{ranks}").items()
        ],
    )


def scratch(results: Results) -> Table:
    return Table(
        "The resident memory that a 1 GiB allreduce adds to a rank.",
        ["Algorithm", "MPI", "MiB"],
        [
            [f"`{algorithm}`", results[peer].title, f"{row['mebibytes']:.1f}"]
            for algorithm in SCRATCH_ALGORITHMS
            for peer, (row,) in rows_by_peer(results, f"scratch-{algorithm}").items()
        ],
    )


def settings(results: Results) -> Table:
    systems = dict.fromkeys(
        f"{p.processor}, with {p.compiler}" for p in results.values()
    )
    return Table(
        f"Measured on {'; '.join(systems)}. These are each MPI's settings for allreduce.",
        ["MPI", "Variables"],
        [
            [
                peer.title,
                " ".join(f"`{n}={v}`" for n, v in run.variables.items()) or "none",
            ]
            for peer in results.values()
            if (run := peer.runs.get("allreduce"))
        ],
    )


TABLES: dict[str, Callable[[Results], Table]] = {
    make.__name__.replace("_", "-"): make
    for make in (
        settings,
        allreduce,
        shared,
        floors,
        float16,
        collectives,
        forms,
        other_calls,
        losses,
        cliffs,
        agreement,
        overlap,
        crowded,
        scratch,
    )
}
