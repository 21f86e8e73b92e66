"""`images DIR` makes up a data set. `compare CPU GPU` checks two runs' metrics."""

import json
import math
import random
import struct
import sys
from pathlib import Path

CLASSES = 4
SIDE = 8


def write_images(folder: Path) -> None:
    """Each class is noise with a bright band of its own."""
    folder.mkdir(parents=True, exist_ok=True)
    chance = random.Random(1)
    for part, count in (("train", 250), ("t10k", 100)):
        labels = bytes(chance.randrange(CLASSES) for _ in range(count))
        pixels = bytes(
            chance.randrange(128) + 100 * (pixel * CLASSES // SIDE**2 == label)
            for label in labels
            for pixel in range(SIDE**2)
        )
        (folder / f"{part}-labels-idx1-ubyte").write_bytes(
            struct.pack(">II", 0x801, count) + labels
        )
        (folder / f"{part}-images-idx3-ubyte").write_bytes(
            struct.pack(">IIII", 0x803, count, SIDE, SIDE) + pixels
        )


def compare(*paths: Path) -> None:
    """The matrix products add in different orders, so the losses are only close."""
    cpu, gpu = (
        [json.loads(line) for line in path.read_text().splitlines()] for path in paths
    )
    for expected, found in zip(cpu, gpu, strict=True):
        if not math.isclose(found["train_loss"], expected["train_loss"], rel_tol=0.01):
            sys.exit(f"the GPU gave {found}, but the CPU {expected}")
    if not gpu[-1]["test_accuracy"] >= 0.9:
        sys.exit(f"the GPU has not learnt: {gpu[-1]}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["images", name]:
            write_images(Path(name))
        case ["compare", first, second]:
            compare(Path(first), Path(second))
        case _:
            sys.exit(__doc__)
