"""The forecasts of one station that may be scored: those of the days that every model forecast."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.schemas import HYPERPARAMETERS

Numbers = NDArray[np.intp]

CONTEST = ["origin", "split", "mode", "lead"]  # the fits that share these are compared with each other
# A model whose input stops would shrink every rival's score to its own few days. It is left unscored if it
# has less than these shares of the contest's days, and of its own days under its other scheme.
SHARE_OF_CONTEST, SHARE_OF_OTHER_SCHEME = 0.1, 0.5


def same_days(predictions: pd.DataFrame, observed: pd.Series) -> pd.DataFrame:
    """Keeps a target day only if it was observed and every fit in its contest forecast it.

    `observed` is the station's water temperature by date. It gives each row `persistence_c`, the value of
    its issue day. `offered` is the number of observed days that any fit in the row's contest forecast.
    """
    rows = predictions.assign(persistence_c=observed.reindex(predictions["issued"]).to_numpy())
    known = np.flatnonzero(rows["observed_c"].notna() & rows["persistence_c"].notna())

    def within(group: Numbers, *columns: str) -> Numbers:
        """Split each row's group by these columns, and number the new groups from 0."""
        for name in columns:
            codes, values = pd.factorize(rows[name])
            group = group * (len(values) + 1) + codes[known] + 1
        return pd.factorize(group)[0]

    contest = within(np.zeros_like(known), *CONTEST)
    day, model = within(contest, "date"), within(contest, "model")
    scheme = within(model, "scheme")
    fit = within(scheme, *HYPERPARAMETERS)

    offered = _distinct(day, contest)
    days = _extreme(np.minimum, np.bincount(fit)[fit], scheme)
    at_best = _extreme(np.maximum, days, model)
    rivals = (days >= SHARE_OF_CONTEST * offered) & (days >= SHARE_OF_OTHER_SCHEME * at_best)
    kept = np.flatnonzero(rivals)
    kept = kept[np.bincount(day[kept])[day[kept]] == _distinct(fit[kept], contest[kept])]
    return rows.take(known[kept]).reset_index(drop=True).assign(offered=offered[kept])


def _distinct(parts: Numbers, group: Numbers) -> Numbers:
    """For each row, how many different `parts` its group has. No part lies in two groups."""
    return np.bincount(group[~pd.Index(parts).duplicated()])[group]


def _extreme(choose: np.ufunc, values: Numbers, group: Numbers) -> Numbers:
    """For each row, the least or greatest of its group's values."""
    found = np.zeros(group.max(initial=0) + 1, values.dtype)
    found[group] = values
    choose.at(found, group, values)
    return found[group]
