"""The MPIs that rondo is measured against, and how to run rondo-bench on each."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Settings = dict[str, str]
Report = dict[str, Any]


class Failure(Exception):
    """Ends a script, with a message for its user."""


@dataclass(frozen=True)
class Peer:
    library: str  # How its version starts.
    # Its ordinary settings for one node. Which is fastest depends on the processor and the
    # collective, so a trial chooses. The first is for runs that have no trial.
    candidates: tuple[Settings, ...]


def open_mpi(shared_memory: str, two_copies: Settings) -> tuple[Settings, ...]:
    usual = {"pml": "ob1", "btl": f"self,{shared_memory}", "osc": "sm"}
    return tuple(
        {f"OMPI_MCA_{name}": value for name, value in (usual | copies | own).items()}
        for own in ({}, {"coll_sm_priority": "100"})
        for copies in ({}, two_copies)
    )


PEERS = {
    # Debian's MPICH leaves a node to UCX, whose `sm` includes single copies.
    "mpich": Peer("MPICH", ({"UCX_TLS": "self,sm"}, {"UCX_TLS": "self,posix,sysv"})),
    # MPICH 5 takes its own shared memory unasked, whichever network it was built for.
    "mpich5": Peer("MPICH 5.", ({}, {"MPIR_CVAR_CH4_CMA_ENABLE": "0"})),
    "openmpi": Peer(
        "Open MPI", open_mpi("vader", {"btl_vader_single_copy_mechanism": "none"})
    ),
    "openmpi5": Peer("Open MPI v5.", open_mpi("sm", {"smsc": "^cma"})),
    "intel": Peer(
        "Intel(R) MPI",
        tuple(
            {"I_MPI_FABRICS": "shm"} | transport
            for transport in ({}, {"I_MPI_SHM": "bdw_avx2"}, {"I_MPI_SHM": "skx_avx2"})
        ),
    ),
}

# A user's own variables of these kinds win over the settings, and are recorded with them.
BEAR_ON_SPEED = (
    "OMPI_MCA_",
    "MPIR_CVAR_",
    "I_MPI_",
    "UCX_",
    "FI_",
    "MALLOC_",
    "RONDO_",
)


def cores() -> int:
    """Those that this process may use, without their second hardware threads."""
    files = (
        Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        for cpu in os.sched_getaffinity(0)
    )
    return len({file.read_text() if file.exists() else file for file in files})


@dataclass(frozen=True)
class Bench:
    """rondo-bench, as built for one peer."""

    name: str
    build: Path

    def placement(self, ranks: int) -> list[str]:
        """The launcher's flags. Ranks get a core each where there are enough."""
        bound = ranks <= cores()
        if self.name != "intel":
            return ["--bind-to", "core" if bound else "none"]
        return ["-genv", "I_MPI_PIN_DOMAIN=core" if bound else "I_MPI_PIN=0"]

    def command(self, ranks: int, settings: Settings, flags: list[str]) -> list[str]:
        own = {n: v for n, v in os.environ.items() if n.startswith(BEAR_ON_SPEED)}
        variables = settings | own
        record = ["--record", ",".join(variables)] if variables else []
        # The program explains its own failures, which Open MPI would bury.
        variables.setdefault("OMPI_MCA_orte_execute_quiet", "1")
        return [
            "env",
            *(f"{name}={value}" for name, value in variables.items()),
            *(str(self.build / "launch"), str(ranks), *self.placement(ranks)),
            *(str(self.build / "bench" / "rondo-bench"), *record, *flags),
        ]

    def run(
        self, flags: str, settings: Settings, ranks: int = 2, limit: int = 600
    ) -> tuple[Report, str]:
        """Its JSON and its table. Fails unless one job of that size ran on the right library."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "report.json"
            command = self.command(ranks, settings, [*flags.split(), f"--json={path}"])
            job = subprocess.run(
                ["timeout", "--foreground", "--kill-after=5", str(limit), *command],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                check=False,
            )
            if job.returncode != 0:
                fate = f"ran for over {limit} s" if job.returncode == 124 else "failed"
                raise Failure(
                    f"on {self.name}, rondo-bench {flags} {fate}:\n{job.stdout}{job.stderr}"
                )
            report: Report = json.loads(path.read_text())
        if not report["mpi"].startswith(PEERS[self.name].library):
            raise Failure(
                f"{self.build} runs on {report['mpi']}, which is not {self.name}"
            )
        if report["ranks"] != ranks:
            raise Failure(
                f"{self.name}'s launcher gave a job of {report['ranks']} ranks, not {ranks}"
            )
        return report, job.stdout

    def verify(self) -> Report:
        return self.run(
            "--sizes 8 -n 1 --repeats 1", PEERS[self.name].candidates[0], limit=60
        )[0]
