"""Which labels train, tune and test the bundled models."""

import zlib
from pathlib import Path

LABELS = Path(__file__).parent / "labels"


def split(label):
    """By a hash of the system's name, so that a label never changes sides as more are added."""
    return {0: "validation", 1: "test"}.get(zlib.crc32(label.smiles.encode()) % 12, "training")
