"""Made-up data for the trainers, and a way to run them. SOLVER_PATH names the trainer."""

import json
import os
import re
import shutil
import signal
import struct
import time

import numpy as np
from solver_job import SOLVER, SolverTest

SIDE = 6


def make_images(count, seed):
    """Noise, with a bright row or column that tells the label."""
    random = np.random.default_rng(seed)
    labels = random.integers(10, size=count)
    images = random.integers(100, size=(count, SIDE, SIDE), dtype=np.uint8)
    for image, label in zip(images, labels):
        (image if label < 5 else image.T)[label % 5] = 255
    return images, labels


class TrainerTest(SolverTest):
    def write_idx(self, name, train=400, test=100):
        (self.folder / name).mkdir()
        for seed, (part, count) in enumerate([("train", train), ("t10k", test)]):
            for kind, array in zip(["images", "labels"], make_images(count, seed)):
                header = struct.pack(f">2xBB{array.ndim}I", 8, array.ndim, *array.shape)
                path = self.folder / name / f"{part}-{kind}-idx{array.ndim}-ubyte"
                path.write_bytes(header + array.astype(np.uint8).tobytes())

    def write_partitions(self, name, train, test=(100,), x=np.asarray, y=np.asarray):
        """Files with those numbers of samples; x and y give them the form in which they are saved."""
        shutil.rmtree(self.folder / name, ignore_errors=True)
        for seed, (part, counts) in enumerate([("train", train), ("test", test)]):
            bounds = np.cumsum([0, *counts])
            for axis, form, array in zip("xy", [x, y], make_images(sum(counts), seed)):
                folder = self.folder / name / part / axis
                folder.mkdir(parents=True)
                for number in range(len(counts)):
                    piece = array[bounds[number] : bounds[number + 1]]
                    np.save(folder / f"{number}.npy", form(piece))

    def metrics(self, name="metrics"):
        """Each epoch's line, without its timings."""
        lines = [
            json.loads(line) for line in (self.folder / name).read_text().splitlines()
        ]
        self.assertEqual(
            [line["epoch"] for line in lines], list(range(1, len(lines) + 1))
        )
        for line in lines:
            self.assertGreater(line.pop("samples_per_second"), 0)
            self.assertTrue(0 < line.pop("communication_share") < 1)
        return lines

    def train(self, ranks, flags):
        self.solve(ranks, f"--metrics metrics {flags}")
        return self.metrics()

    def check_learned(self, epochs):
        self.assertGreater(epochs[-1]["test_accuracy"], 0.95)
        self.assertGreater(epochs[-1]["train_accuracy"], 0.9)
        self.assertLess(epochs[-1]["train_loss"], epochs[0]["train_loss"] / 2)

    def check_alike(self, epochs, expected, tolerance=1e-4):
        losses = [[line["train_loss"] for line in each] for each in (epochs, expected)]
        np.testing.assert_allclose(*losses, atol=tolerance)

    def contents(self, name):
        """The bytes of that file, or of each file in that folder."""
        top = self.folder / name
        paths = [top, *top.rglob("*")]
        return {path: path.read_bytes() for path in paths if path.is_file()}

    def check_keeps_the_data(self, flags, *outputs):
        self.write_idx("idx")
        self.write_partitions("npy", [40])
        (self.folder / "link").symlink_to("idx/t10k-labels-idx1-ubyte")
        (self.folder / "twin").hardlink_to(self.folder / "npy/test/y/0.npy")
        before = self.contents("idx"), self.contents("npy")
        for output in outputs:
            for data, path in [
                ("idx", "./idx/train-labels-idx1-ubyte"),
                ("idx/", "link"),
                ("npy", "npy/train/x/0.npy"),
                ("npy", "twin"),
            ]:
                self.check_refused(
                    f"{flags} --data {data} {output} {path}",
                    f"{output} {path} would overwrite the data",
                )
        self.assertTrue(before == (self.contents("idx"), self.contents("npy")))

    def check_diverging_keeps_the_checkpoint(self, flags):
        self.write_idx("data", train=40)
        flags += " --checkpoint state --resume"
        self.solve(2, f"{flags} --epochs 1")
        good = self.contents("state")
        # The step that ruins the weights comes within an epoch, and then at its end.
        for saving in ["--checkpoint-every 1", "--batch 40"]:
            self.check_refused(
                f"{flags} --epochs 2 --learning-rate 1e30 {saving}", "training diverged"
            )
            self.assertTrue(self.contents("state") == good, saving)

    def check_refuses_channels_first(self, flags):
        self.write_partitions("data", [40], x=lambda x: np.stack([x] * 3, axis=1))
        self.check_refused(flags, "3x6x6, but channels must be the last axis")

    def kill_in_second_epoch(self, ranks, flags):
        """Leaves a checkpoint in `state`, from after a step of that epoch, and `metrics`."""
        state, metrics = self.folder / "state", self.folder / "metrics"
        state.unlink(missing_ok=True)
        metrics.write_text("")
        flags += " --metrics metrics --checkpoint state --checkpoint-every 1"
        job = self.start(ranks, f"echo $$ >pid$rank; exec {SOLVER} {flags}")

        def wait_until(done):
            while not done():
                self.assertIsNone(job.poll())
                time.sleep(0.001)

        wait_until(metrics.read_text)
        for _ in range(2):  # The first may be the one that ends the epoch.
            before = state.read_bytes()
            wait_until(lambda before=before: state.read_bytes() != before)
        os.kill(int((self.folder / "pid0").read_text()), signal.SIGKILL)
        job.communicate()

    def resume(self, ranks, flags):
        """Returns the epochs and the further samples that the checkpoint had behind it."""
        output = self.solve(
            ranks, f"{flags} --metrics metrics --checkpoint state --resume"
        )
        found = re.search(
            r"state: resuming after (\d+) epochs? and (\d+) samples?", output
        )
        self.assertIsNotNone(found, output)
        return int(found[1]), int(found[2])

    def check_resumes_with_the_same_bits(self, flags):
        expected = self.train(2, f"{flags} --checkpoint whole")
        # A kill can land just between two epochs, or after the last.
        for _ in range(5):
            self.kill_in_second_epoch(2, flags)
            _, samples = self.resume(2, flags)
            self.assertEqual(self.metrics(), expected)
            self.assertTrue(
                (self.folder / "state").read_bytes()
                == (self.folder / "whole").read_bytes()
            )
            if samples > 0:
                return
        self.fail("no kill fell within an epoch")
