"""Boils rondo-bench's JSON down to the figures that tables and plots use."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import median, quantiles

from peers import Report
from results import Row

Figures = dict[str, float]


def times(name: str, side: Report) -> Figures:
    return {name: side["time_us"], f"{name}_spread": side["spread"]}


def ratio(above: Report, below: Report) -> Figures:
    """Of the medians, with the quartiles of the repeats that ran side by side."""
    pairs = [
        a / b for a, b in zip(above["repeats_us"], below["repeats_us"], strict=True)
    ]
    low, _, high = quantiles(
        pairs * 2 if len(pairs) == 1 else pairs, method="inclusive"
    )
    return {"ratio": above["time_us"] / below["time_us"], "low": low, "high": high}


def against_mpi(row: Report, cliffs: list[Report]) -> Figures:
    figures = times("rondo", row["rondo"])
    if row["mpi"]:
        figures |= times("mpi", row["mpi"]) | ratio(row["mpi"], row["rondo"])
        if row["mpi"]["wrong"]:
            figures["mpi_wrong"] = row["mpi"]["wrong"]
    figures |= {
        name: row[name]["time_us"] for name in ("memcpy", "round_trip") if name in row
    }
    for cliff in cliffs:
        if cliff["to_bytes"] == row["bytes"]:
            figures["cliff"] = cliff["factor"]
    return figures


def hidden(row: Report) -> Figures:
    call = median(row["call_us"])
    return {"call": call} | {
        f"{work}_{thread}": 1
        - (median(row[work][f"{thread}_us"]) - median(row[work]["alone_us"])) / call
        for work in ("sleep", "computation")
        for thread in ("with_thread", "without_thread")
    }


def figures_of(series: Report) -> Iterator[tuple[Report, Figures]]:
    for row in series.get("rows", ()):
        yield row, against_mpi(row, series["cliffs"])
    for row in series.get("against", ()):
        both = times("rondo", row["rondo"]) | times("other", row["other"])
        yield row, both | ratio(row["rondo"], row["other"])
    for row in series.get("agreement", ()):
        yield row, {"cost": row["cost"], "error": row["standard_error"]}
    for row in series.get("overlap", ()):
        yield row, hidden(row)
    if "scratch" in series:
        yield (
            series["scratch"],
            {"mebibytes": series["scratch"]["growth_bytes"] / 2**20},
        )


def digest(report: Report) -> list[Row]:
    return [
        Row(
            series["collective"],
            row["bytes"],
            {name: float(f"{value:.4g}") for name, value in figures.items()},
            row.get("mpi_way", ""),
        )
        for series in report["series"]
        for row, figures in figures_of(series)
    ]
