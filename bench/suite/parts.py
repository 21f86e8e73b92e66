"""What bench/run measures."""

from __future__ import annotations

from dataclasses import dataclass, replace

COLLECTIVES = (
    "broadcast",
    "reduce",
    "allgather",
    "reduce_scatter",
    "alltoall",
    "barrier",
)
OTHER_CALLS = (
    "inclusive_scan,exclusive_scan,gather,scatter,gatherv,scatterv,allgatherv,alltoallv,"
    "reduce_scatterv,sendrecv,exchange"
)
FORMS = {
    "in-place": ("allreduce", "reduce", "allgather", "alltoall"),
    "non-blocking": ("allreduce", "broadcast", "alltoall"),
    "persistent": ("allreduce", "broadcast"),
    "strided": ("allreduce", "broadcast", "alltoall"),
}
SCRATCH_ALGORITHMS = ("automatic", "ring", "tree", "recursive_doubling")
CROWDS = (4, 8)


@dataclass(frozen=True)
class Run:
    """One start of rondo-bench."""

    name: str
    flags: str
    repeats: int = 5
    ranks: int = 2
    # The peer has the settings that are fastest for this collective, or else its usual ones.
    collective: str | None = None
    without: tuple[str, ...] = ()  # Variables to leave out of those settings.


@dataclass(frozen=True)
class Part:
    runs: tuple[Run, ...]
    # What hardly depends on the MPI is measured with only these, if any of them is asked for.
    peers: tuple[str, ...] = ()


def timed(name: str, collective: str, flags: str, repeats: int = 5) -> Run:
    return Run(
        name, f"--collective {collective} {flags}", repeats, collective=collective
    )


def in_form(form: str, collective: str) -> Run:
    flag = "--in-place" if form == "in-place" else f"--form {form}"
    run = timed(
        f"{form} {collective}", collective, f"{flag} --sizes 8,256,4K,64K,1M,8M"
    )
    if (form, collective) == ("strided", "allreduce"):
        # Open MPI's coll/sm does not finish a reduction of a large derived type.
        return replace(run, without=("OMPI_MCA_coll_sm_priority",))
    return run


SEVEN_SIZES = "--sizes 8,256,4K,64K,1M,16M,64M"
AGREEMENT = "--agreement --sizes 8,64K,1M"
DEBIAN = ("mpich", "openmpi")

PARTS = {
    "allreduce": Part((timed("allreduce", "allreduce", "-b 8 -e 64M --floors", 9),)),
    "shared": Part(
        (timed("shared", "allreduce", "--shared --sizes 4K,64K,1M,16M,64M", 9),)
    ),
    "collectives": Part(tuple(timed(each, each, SEVEN_SIZES) for each in COLLECTIVES)),
    "forms": Part(tuple(in_form(form, each) for form in FORMS for each in FORMS[form])),
    "float16": Part(
        (Run("float16", "-d float16 --against float -b 1M -e 64M -f 4", 9),), ("mpich",)
    ),
    "other-calls": Part(
        (Run("other-calls", f"--collective {OTHER_CALLS} --sizes 8,4K,1M"),), DEBIAN
    ),
    "agreement": Part(
        (
            Run("agreement", AGREEMENT, 201),
            Run("agreement-messages", f"{AGREEMENT} --no-shared-memory", 201),
        ),
        DEBIAN,
    ),
    "overlap": Part((Run("overlap", "--overlap --sizes 16M", 21),), DEBIAN),
    "crowded": Part(
        tuple(Run(f"ranks-{ranks}", "--sizes 8", 11, ranks) for ranks in CROWDS),
        ("mpich",),
    ),
    "scratch": Part(
        tuple(
            Run(f"scratch-{each}", f"--scratch --algorithm {each}")
            for each in SCRATCH_ALGORITHMS
        ),
        ("mpich",),
    ),
}
