"""Find where an estimator is ahead of the Bayes predictor by more than luck and rounding allow."""

from statistics import NormalDist

import numpy as np
import pandas as pd

ROUNDING = 1e-6  # the allowance for float32's rounding, as a fraction of y's variance
_STANDARD_ERRORS = 4  # for one comparison alone


def over_bayes(rows: pd.DataFrame) -> pd.DataFrame:
    """Compare each estimator in the scorer's `rows` with Bayes, at each K and over all K together.

    `lead` is the Bayes predictor's MSE minus the estimator's. Chance takes any row's lead past its
    `allowed` as rarely as it takes one normal mean past 4 standard errors. The rows are sorted by
    lead / allowed, largest first.
    """
    first = rows[rows.K == 1]
    together = first.assign(
        excess=first.dim * first.excess_bayes, excess_se=first.dim * first.excess_bayes_se
    )
    table = pd.concat(
        [rows.assign(where="at K = " + rows.K.astype(str)), together.assign(where="over all K")],
        ignore_index=True,
    ).dropna(subset="excess_se")
    normal = NormalDist()
    # Bonferroni's correction: the comparisons share one chance of a false alarm.
    multiple = -normal.inv_cdf(normal.cdf(-_STANDARD_ERRORS) / max(1, len(table)))
    # The spread uses the differences' mean square, not their variance. The ratio lead / spread then
    # has tails no heavier than a normal's, however few the prompts.
    spread = np.sqrt(((table.prompts - 1) * table.excess_se**2 + table.excess**2) / table.prompts)
    table["lead"] = -table.excess
    table["allowed"] = multiple * spread + ROUNDING * table.label_variance
    order = (table.excess / table.allowed).sort_values(kind="stable").index
    return table.loc[order, ["distribution", "estimator", "where", "lead", "allowed"]]
