"""Runs a built solver under the build's launcher, as a user would.

LAUNCH_PATH names the launcher's script, and SOLVER_PATH the program.
"""

import os
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

SOLVER = shlex.quote(os.environ["SOLVER_PATH"])

# Each rank's shell succeeds, or the launcher would kill the others before they gave a status.
KEEP_STATUS = " 2>>errors\necho $? >>statuses\n"


class SolverTest(unittest.TestCase):
    """Gives each test a scratch folder, in which its jobs run."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="rondo-examples-")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def start(self, ranks, script):
        """Starts a shell script on every rank, with the rank's number in $rank."""
        for name in ["errors", "statuses"]:
            (self.folder / name).write_text("")
        (self.folder / "rank.sh").write_text(
            "rank=${OMPI_COMM_WORLD_RANK:-$PMI_RANK}\n" + script
        )
        launch = [os.environ["LAUNCH_PATH"], str(ranks), "sh", "rank.sh"]
        job = subprocess.Popen(
            ["timeout", "--foreground", "-k", "5", "60", *launch],
            cwd=self.folder,
            # Open MPI's launchers race to make their folder, if they share one.
            env={**os.environ, "TMPDIR": str(self.folder)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        # In reverse order: a test that fails early leaves no job behind.
        self.addCleanup(job.stdout.close)
        self.addCleanup(job.wait)
        self.addCleanup(job.terminate)
        return job

    def finish(self, job, ranks, status):
        """Checks every rank's exit status, and returns the output and the ranks' errors."""
        output, _ = job.communicate()
        errors = (self.folder / "errors").read_text()
        statuses = (self.folder / "statuses").read_text().split()
        self.assertEqual(statuses, [str(status)] * ranks, output + errors)
        return output, errors

    def solve(self, ranks, flags):
        """Returns the output of a run that must succeed."""
        return self.finish(
            self.start(ranks, f"{SOLVER} {flags}{KEEP_STATUS}"), ranks, 0
        )[0]

    def check_refused(self, flags, reason, ranks=2):
        """Checks that every rank fails, and that together they print one line, with the reason."""
        _, errors = self.finish(
            self.start(ranks, f"{SOLVER} {flags}{KEEP_STATUS}"), ranks, 1
        )
        self.assertEqual(len(errors.splitlines()), 1, errors)
        self.assertIn(reason, errors)

    def number_in(self, output, pattern):
        """The number that stands where the pattern has a #."""
        found = re.search(pattern.replace("#", r"(\d[-+.e\d]*)"), output)
        self.assertIsNotNone(found, output)
        return float(found[1])
