"""Usage: suite_test.py MPI BUILD. Runs the scripts of bench/run and bench/tcp on that build."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from contextlib import ExitStack
from pathlib import Path

import measure
import results
from over_tcp import PEER, BenchOnHosts, prove_crossing
from peers import PEERS, Bench, Failure
from two_hosts import ip, two_hosts

MPI, BUILD = sys.argv[1], Path(sys.argv[2]).resolve()


class Suite(unittest.TestCase):
    def test_a_part_is_measured_with_settings_that_reach_the_ranks(self):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / MPI).mkdir()
            for each in ("launch", "bench"):
                (folder / MPI / each).symlink_to(BUILD / each)
            flags = ["--build", folder, "--parts", "shared", "--repeats", "1", MPI]
            job = subprocess.run(
                [sys.executable, "-B", measure.__file__, *flags],
                capture_output=True,
                text=True,
                check=False,
            )
            self.assertEqual(job.returncode, 0, job.stderr)
            run = results.load(folder / "results")[MPI].runs["shared"]
        self.assertEqual(
            [row.size >> 10 for row in run.rows], [4, 64, 1024, 16384, 65536]
        )
        self.assertIn("| Geometric mean", job.stdout)
        recorded = run.variables.items()
        self.assertTrue(any(each.items() <= recorded for each in PEERS[MPI].candidates))

    def test_another_library_is_refused(self):
        name = "mpich" if MPI == "openmpi" else "openmpi"
        with self.assertRaisesRegex(Failure, f"which is not {name}"):
            Bench(name, BUILD).run("--sizes 8 -n 1 --repeats 1", {})

    def test_what_needs_one_peer_runs_on_one(self):
        def takers(peers):
            return [
                each for each in peers if measure.runs_for(each, peers, ["scratch"])
            ]

        self.assertEqual(takers(["intel", "mpich"]), ["mpich"])
        self.assertEqual(takers(["intel", "openmpi5"]), ["intel"])

    @unittest.skipUnless(
        os.getuid() == 0 and shutil.which("ip"), "needs root and iproute2"
    )
    @unittest.skipUnless(MPI == PEER, "is for Open MPI")
    def test_an_allreduce_crosses_the_link_and_the_hosts_go(self):
        with ExitStack() as stack:
            try:
                hosts = stack.enter_context(two_hosts())
            except Failure as refusal:
                self.skipTest(str(refusal))
            prove_crossing(BenchOnHosts(MPI, BUILD, hosts), 4)
        self.assertFalse(set(hosts.namespaces) & set(ip("netns list").split()))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
