"""The study's random streams."""

import zlib

import numpy as np


def stream(seed: int, purpose: str, repeat: int = 0) -> np.random.Generator:
    """Independent of every other purpose and repeat, and of how many repeats there are."""
    key = (zlib.crc32(f"polynomial {purpose}".encode()), repeat)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
