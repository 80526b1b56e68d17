from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.evaluation.same_days import SHARE_OF_CONTEST, SHARE_OF_OTHER_SCHEME, same_days
from tests.evaluation.forecasts import forecast, water

FIT = ["lead", "model", "scheme", "window"]


def by_the_rule(rows, observed):
    """Each (lead, model, scheme, window, date) that may be scored, worked out with sets."""
    days = defaultdict(set)
    for row in rows.itertuples():
        if pd.notna(row.observed_c) and pd.notna(observed[row.issued]):
            days[row.lead, row.model, row.scheme, row.window].add(row.date)

    def fewest(*start):
        return min((len(own) for fit, own in days.items() if fit[:3] == start), default=0)

    kept = set()
    for lead in {fit[0] for fit in days}:
        fits = [fit for fit in days if fit[0] == lead]
        offered = len(set().union(*map(days.get, fits)))
        rivals = [
            fit
            for fit in fits
            if fewest(*fit[:3]) >= SHARE_OF_CONTEST * offered
            and all(fewest(*fit[:3]) >= SHARE_OF_OTHER_SCHEME * fewest(*fit[:2], other[2]) for other in fits)
        ]
        shared = set.intersection(*map(days.get, rivals)) if rivals else ()
        kept |= {(*fit, day, offered) for fit in rivals for day in shared}
    return kept


@pytest.mark.parametrize("seed", range(12))
def test_rule_4_the_days_scored_are_those_that_every_rival_forecast(seed):
    random = np.random.default_rng(seed)
    observed = water(60).mask(random.random(60) < 0.1)
    whole = forecast(observed, "a", 0.0)
    fits = pd.MultiIndex.from_product([[1, 2], ["a", "b"], ["no_discharge", "with_discharge"], [7, 14]])
    rows = pd.concat(
        whole.assign(**dict(zip(FIT, fit, strict=True))).head(random.choice([0, 3, 20, 40, 59, 59, 59]))
        for fit in fits
    ).sample(frac=0.97, random_state=seed, ignore_index=True)
    kept = same_days(rows, observed)[[*FIT, "date", "offered"]]
    assert set(kept.itertuples(index=False, name=None)) == by_the_rule(rows, observed)
