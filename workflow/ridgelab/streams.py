"""The random streams of every study."""

import zlib

import numpy as np


def stream(seed: int, purpose: str, *address: int) -> np.random.Generator:
    """Make the random generator for a purpose, and for an address such as (D, pool number).

    Streams that differ in any argument are independent, whatever else is drawn, and where. To
    rename a purpose, or to reorder an address, changes results that users have stored.
    """
    sequence = np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), *address))
    return np.random.Generator(np.random.PCG64(sequence))


def address_of(replicate: int) -> tuple[int, ...]:
    """Give the suffix of a stream's address for one repeat of a training run. Repeat 0 has none."""
    return (replicate,) if replicate else ()
