"""Errors, stalls, flags and declined calls, in the C programs of scenarios.c."""

import json
import re
import unittest

from job import HERE, RONDO_RUN, JobTest, line_of

SOURCE = HERE / "scenarios.c"


def at(comment):
    return " at " + line_of(SOURCE, f"/* {comment} */")


class Scenarios(JobTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = cls.build(SOURCE, "-pthread")

    def passes(self, ranks, scenario, *flags, **variables):
        printed = self.succeeds(
            ranks, RONDO_RUN, *flags, self.program, scenario, **variables
        )
        self.assertEqual(printed.count("done"), ranks, printed)
        return printed

    def is_reported(self, ranks, scenario, *phrases, flags=()):
        with self.subTest(scenario):
            printed = self.fails(ranks, RONDO_RUN, *flags, self.program, scenario)
            self.assert_has(printed, *phrases)
            self.assertEqual(printed.count("rondo: "), 1, printed)

    def test_a_repeated_call_follows_its_counts_types_and_communicator(self):
        self.passes(2, "repeats")

    def test_a_skipped_collective_is_reported(self):
        self.is_reported(
            2,
            "skips_the_last",
            "MPI_Bcast of MPI_INT[4], root 0" + at("the unmatched broadcast"),
            "MPI_Finalize" + at("the end"),
        )
        self.is_reported(
            2,
            "skips_on_a_split",
            "MPI_Barrier" + at("the skipped barrier"),
            "MPI_Comm_free" + at("the free"),
        )
        self.is_reported(2, "splits_alone", "MPI_Comm_split" + at("the lone split"))

    def test_a_bad_argument_on_one_rank_ends_the_job(self):
        self.is_reported(
            3,
            "bad_root",
            "MPI_Bcast" + at("the bad root"),
            "on rank 1 of",
            "root 9 is not",
        )

    def test_the_other_forms_are_checked(self):
        self.is_reported(
            2,
            "wrong_request",
            "MPI_INT[8], root 0" + at("the wrong request"),
            "MPI_INT[4]",
        )
        self.is_reported(
            2,
            "wrong_later_request",
            "MPI_Iallreduce(MPI_MAX) of MPI_INT[4]" + at("the later request"),
        )
        self.is_reported(
            3, "wrong_neighbours", "MPI_Neighbor_alltoall", at("the wrong neighbours")
        )
        self.is_reported(
            2, "wrong_persistent", "Allreduce_init(MPI_MIN)", at("the persistent call")
        )

    def test_check_only_checks(self):
        self.is_reported(
            2, "skips_the_last", at("the unmatched broadcast"), flags=["--check-only"]
        )

    def test_a_handler_gets_the_error_and_strict_checks_let_the_program_go_on(self):
        self.assertEqual(self.passes(2, "own_handler", "--strict").count("handled"), 2)

    def test_a_stall_report_covers_receives_and_waits(self):
        printed = self.fails(3, RONDO_RUN, "--timeout", "1", self.program, "stalls")
        self.assert_has(
            printed,
            "MPI_Barrier" + at("the stalled barrier"),
            f"MPI_Recv{at('the stalled receive')}, from rank 2 with tag 7",
            f"MPI_Wait{at('the stalled wait')}, for MPI_Irecv{at('the open receive')}, from rank 0 with tag 8",
        )

    def test_a_stall_report_shows_a_rank_in_finalize(self):
        printed = self.fails(
            2, RONDO_RUN, "--timeout", "1", self.program, "sender_finalizes"
        )
        self.assert_has(
            printed,
            "MPI_Recv" + at("the vain receive"),
            "MPI_Finalize" + at("the end"),
        )

    def test_a_long_receive_warns_and_a_long_finalize_does_not(self):
        printed = self.passes(2, "late_sender", RONDO_WARN_AFTER="0.5")
        self.assert_has(
            printed, "warning: waited 0.5 s", "for rank 1", at("the patient receive")
        )
        self.assertNotIn("rondo", self.passes(2, "late_finalize", "--timeout=0.5"))

    def test_messages_are_as_mpi_has_them(self):
        self.assertNotIn("rondo", self.passes(3, "messages"))

    def test_stats_say_what_was_declined_and_why(self):
        self.assert_has(
            self.passes(2, "declined", "--stats", "--trace", "calls.json"),
            "declined 2 of MPI_Allreduce: it is on an intercommunicator",
            "declined 2 of MPI_Neighbor_allgather: it is among neighbours",
            "declined 1200 of MPI_Ibcast: it is non-blocking",
            "Allreduce_init" + at("the persistent call"),
        )
        events = json.loads((self.folder / "calls.json").read_text())["traceEvents"]
        self.assertIn("MPI_Neighbor_allgather", {each["name"] for each in events})

    def test_all_ranks_decline_if_one_has_device_data(self):
        driver = self.build(
            HERE / "driver.c",
            "-shared",
            "-fPIC",
            "-Wl,-soname,libcuda.so.1",
            name="libcuda.so.1",
        )
        program = self.build(
            SOURCE,
            "-pthread",
            "-Wl,--no-as-needed",
            driver,
            f"-Wl,-rpath,{self.folder}",
            name="with_driver",
        )
        for variables in (
            {},
            {"RONDO_RANKS_PER_NODE": "2"},
            {"RONDO_SHARED_MEMORY": "0"},
        ):
            self.assert_has(
                self.succeeds(
                    3, RONDO_RUN, "--stats", program, "device_data", **variables
                ),
                "took 3 of the ranks' 9 calls",
                "declined 3 of MPI_Bcast: some rank's data may be on a GPU",
            )

    def test_nothing_of_any_type_agrees(self):
        self.passes(2, "nothing")

    def test_a_ring_of_two_gets_its_parts_as_from_mpi(self):
        self.passes(2, "twin_neighbours")

    def test_callbacks_may_make_calls_as_communicators_end(self):
        self.assertNotIn("rondo", self.passes(2, "callbacks"))

    def test_reproducible_sums_are_exact(self):
        self.passes(4, "sums", "--reproducible")
        self.passes(4, "sums", "--reproducible", RONDO_RANKS_PER_NODE="2")

    def test_threads_make_calls_at_once(self):
        self.passes(2, "threads")

    def test_no_call_allocates(self):
        """In 8,000 calls. How far a rank runs ahead, and so a pool grows, depends on timing."""
        counts = re.findall(r"(\d+) allocations", self.passes(2, "allocates"))
        self.assertEqual([int(each) < 400 for each in counts], [True, True], counts)

    def test_large_counts(self):
        self.assertIn("took", self.passes(2, "large_counts", "--stats"))

    def test_bad_flags_get_one_message(self):
        for flags, message in [
            (["--stritc"], "there is no flag '--stritc'"),
            (["--timeout", "soon"], 'RONDO_TIMEOUT is "soon", but must be a time'),
            (["--check-only", "--reproducible"], "give only one"),
            (["--trace"], "needs the name of a file to write"),
        ]:
            printed = self.fails(2, RONDO_RUN, *flags, self.program, "sums")
            self.assertEqual(printed.count(message), 1, printed)

    def test_without_debug_information_there_is_a_function_and_an_offset(self):
        program = self.build(SOURCE, "-pthread", "-g0", name="bare")
        self.assertRegex(
            self.fails(2, RONDO_RUN, program, "skips_the_last"),
            r"at skips_the_last\+0x\w+ \(bare\+0x\w+\)",
        )


if __name__ == "__main__":
    unittest.main()
