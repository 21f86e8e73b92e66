"""Usage: compile_time.py RESULTS REPEATS COMPILER [FLAG...]. The work of bench/compile_time."""

from __future__ import annotations

import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from layout import EN_DASH, Table, marked
from peers import Failure
from results import read_json, write_json

ROOT = Path(__file__).resolve().parents[2]
FILE_NAME = "compile_time.json"
TARGET = 2 / 3
FLAGS = ("-std=c++20", "-O2", "-DOMPI_SKIP_MPICXX", f"-I{ROOT / 'include'}")
SEPARATE = "-DRONDO_SEPARATE_ENGINE"
SHAPES = {
    "A program, 1 call": ["-DWHOLE_PROGRAM"],
    "A function, 1 call": [],
    "A program, 50 calls": ["-DWHOLE_PROGRAM", "-DFIFTY_CALLS"],
    "A function, 50 calls": ["-DFIFTY_CALLS"],
}
SIDES = {
    "boost": [str(ROOT / "bench/compile/with_boost.cpp")],
    "rondo": [str(ROOT / "bench/compile/with_rondo.cpp")],
    "separate": [SEPARATE, str(ROOT / "bench/compile/with_rondo.cpp")],
}
ENGINE = "The engine's own file"

Seconds = dict[str, dict[str, list[float]]]


def output_of(command: list[str]) -> str:
    try:
        job = subprocess.run(command, capture_output=True, text=True, check=False)
    except OSError as error:
        raise Failure(f"cannot run {command[0]}: {error.strerror}") from error
    if job.returncode != 0:
        raise Failure(f"{' '.join(command)} failed:\n{job.stderr}")
    return job.stdout


def cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output_of(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return round(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, 2)


def measure(compiler: list[str], repeats: int) -> Seconds:
    """Each repeat compiles every file once."""
    cases = [
        (shape, side, SHAPES[shape] + SIDES[side]) for shape in SHAPES for side in SIDES
    ]
    cases.append(
        (ENGINE, "separate", [SEPARATE, str(ROOT / "packaging/mpi_engine.cpp")])
    )
    seconds: Seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        for repeat in range(repeats):
            print(f"repeat {repeat + 1} of {repeats}", file=sys.stderr)
            for shape, side, flags in cases:
                taken = cpu_seconds(
                    [*compiler, *FLAGS, *flags, "-c", "-o", f"{folder}/file.o"]
                )
                seconds.setdefault(shape, {}).setdefault(side, []).append(taken)
    return seconds


def ratio(times: dict[str, list[float]], side: str) -> float:
    return median(times["boost"]) / median(times[side])


def table(folder: Path) -> Table:
    if not (folder / FILE_NAME).exists():
        return Table("", [], [])
    document = read_json(folder / FILE_NAME)

    def cells(times: dict[str, list[float]], side: str) -> list[str]:
        if side not in times:
            return ["", ""]
        runs = times[side]
        text = f"{median(runs):.1f}"
        if len(runs) > 1:
            text += f" ({min(runs):.1f}{EN_DASH}{max(runs):.1f})"
        return [text, marked(ratio(times, side)) if "boost" in times else ""]

    repeats = document["repeats"]
    method = f"medians of {repeats}, with their range" if repeats > 1 else "one run"
    return Table(
        f"CPU seconds at `-O2`, with {document['compiler']}: {method}."
        " A ratio is Boost.MPI's time over rondo's.",
        ["File", "Boost.MPI", "rondo", "Ratio", "With a separate engine", "Ratio"],
        [
            [
                shape,
                cells(times, "boost")[0],
                *cells(times, "rondo"),
                *cells(times, "separate"),
            ]
            for shape, times in document["seconds"].items()
        ],
    )


def main() -> None:
    folder, repeats, compiler = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
    version = output_of([*compiler, "--version"]).partition("\n")[0]
    seconds = measure(compiler, repeats)
    write_json(
        folder / FILE_NAME,
        {"compiler": version, "repeats": repeats, "seconds": seconds},
    )
    print(
        f"{table(folder).text(aligned=True)}\n\nWith one call, the ratio must be at least {TARGET:.2f}:"
    )
    for shape in list(SHAPES)[:2]:
        for side, mode in (
            ("rondo", "by default"),
            ("separate", "with a separate engine"),
        ):
            verdict = "reached" if ratio(seconds[shape], side) >= TARGET else "MISSED"
            print(f"  {shape}, {mode}: {verdict}")


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"rondo: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
