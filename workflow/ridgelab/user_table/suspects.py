"""Warn of numbers that are fitted as they stand, but are probably not measurements."""

import re

import numpy as np
from numpy.typing import NDArray

from ridgelab.user_table.messages import list_lines, warn

_COUNTER_NAME = re.compile(
    r"#|id|index|idx|nr\.?|no\.?|obs|row ?_?(names?|id|number)?|unnamed: 0", re.IGNORECASE
).fullmatch
_NINES = re.compile(r"-(99|9\.99)9*(\.9+)?|9999*(\.9+)?").fullmatch  # such as -999 or -99.99


def warn_of_counter(name: str, values: NDArray[np.float64], is_only_feature: bool) -> None:
    """A lone feature that runs 1, 2, 3 is usually meant, unless its name says otherwise."""
    steps = np.diff(values)
    counts = values[0] in (0, 1) and (steps == 1).all() and not is_only_feature
    is_named = _COUNTER_NAME(name) and (steps > 0).all() and (values % 1 == 0).all()
    if len(values) > 2 and (counts or is_named):
        warn(
            f"column {name!r} seems to number the rows, but is used as a feature. To leave it out, "
            "name the others with --features (config key: features)"
        )


def warn_of_sentinel(name: str, values: NDArray[np.float64], lines: NDArray[np.int64]) -> None:
    """A run of nines, further from the other values than they are from each other."""
    for extreme in sorted({values.min(), values.max()}):
        if _NINES(text := f"{extreme:.15g}"):
            others = values[values != extreme]
            if len(others) > 2 and np.abs(others - extreme).min() > np.ptp(others):
                warn(
                    f"column {name!r} has {text} on {list_lines(lines[values == extreme])}, far "
                    f"from its other values. If it marks a missing value, use --missing {text} "
                    "(config key: missing)"
                )
