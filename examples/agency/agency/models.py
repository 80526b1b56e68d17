import pandas as pd

import rivertemp_pipeline as rt


class Robust(rt.Forecaster):
    """A Huber regression of tomorrow's change in water temperature, which outliers hardly move."""

    epsilon: float = 1.35  # each field is a setting in the study

    def fit(self, task, histories):
        from sklearn.linear_model import HuberRegressor

        days = histories[0].training_days()
        rows = inputs(days).assign(change=days["water_temp_c"].diff().shift(-1)).dropna()
        regression = HuberRegressor(epsilon=self.epsilon).fit(rows.drop(columns="change"), rows["change"])
        return rt.Fit({"slopes": regression.coef_}, {"intercept": regression.intercept_})

    def predict(self, fit, station, issued, outlook=None):
        known = inputs(station.days).loc[issued].dropna()
        change = known @ fit.arrays["slopes"] + fit.notes["intercept"]
        tomorrow = station.days.loc[known.index, "water_temp_c"] + change
        return pd.DataFrame({"mode": "past", "issued": known.index, "lead": 1, "predicted_c": tomorrow})


def inputs(days):
    water, air = days["water_temp_c"], days["air_temp_c"]
    return pd.DataFrame({"air_less_water": air - water, "air": air, "last_change": water.diff()})
