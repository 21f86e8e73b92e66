"""Simulated time is deterministic, so these bounds hold exactly, on any machine."""

import sys
import unittest
from pathlib import Path

from sweep import PLATFORMS, Case, Row, fill, simulate

PROGRAM = Path(sys.argv.pop(1))
KIB = 1024


def times(hosts, cases):
    return simulate(PROGRAM, "ethernet", hosts, "ompi", [Case(*case) for case in cases], limit=120)


class Scaling(unittest.TestCase):
    def assert_within_a_tenth(self, hosts, calls):
        for platform in PLATFORMS:
            rows = [Row(platform, hosts, *call, {}) for call in calls]
            fill(PROGRAM, rows)
            for row in rows:
                with self.subTest(row=row):
                    self.assertNotIn(None, row.times.values())
                    self.assertLessEqual(row.ratio(), 1.1)

    def test_allreduce_keeps_up_with_the_better_model(self):
        for hosts in 16, 24:
            sizes = [8, 2 * KIB, 32 * KIB, 512 * KIB]
            self.assert_within_a_tenth(hosts, [("allreduce", size) for size in sizes])

    def test_the_other_collectives_keep_up(self):
        calls = [("barrier", 0), ("alltoall", 32)]
        for operation in "broadcast", "reduce", "allgather", "reduce_scatter":
            calls += [(operation, 8 * KIB), (operation, 32 * KIB)]
        self.assert_within_a_tenth(16, calls)

    def test_results_are_right_where_some_ranks_are_guests(self):
        operations = ["broadcast", "reduce", "allgather", "reduce_scatter", "alltoall"]
        cases = [("rondo", operation, size) for operation in operations for size in (8, 16 * KIB)]
        self.assertNotIn(None, times(21, cases))

    def test_a_mismatch_is_an_error_on_every_rank_and_changes_nothing(self):
        self.assertNotIn(None, times(21, [("rondo", "mismatch", n) for n in (8, 1024 * KIB)]))

    def test_time_grows_with_the_logarithm_of_the_hosts(self):
        def own_times(hosts):
            cases = [("rondo", "allreduce", 8), ("rondo", "barrier", 0)]
            for making in "communicator", "split":
                cases += [("rondo", making, 0), ("mpi", making, 0)]
            allreduce, barrier, made, made_by_mpi, split, split_by_mpi = times(hosts, cases)
            return allreduce, barrier, made - made_by_mpi, split - split_by_mpi

        # Eight times the hosts take 7 rounds in place of 4.
        for few, many in zip(own_times(16), own_times(128), strict=True):
            self.assertLessEqual(many / few, 1.25 * 7 / 4)


if __name__ == "__main__":
    unittest.main()
