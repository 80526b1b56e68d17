import itertools

import pandas as pd
import pytest

from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.evaluation.sensitivity import sensitivity, spreads
from tests.evaluation.forecasts import forecast, water


def grid(station, scale, windows=(10, 20, 30)):
    """Errors are products, so a spread shows at which setting the other parameter was held."""
    observed = water(30)
    fits = [
        forecast(observed, "lstm", scale * window * rate, window=window, learning_rate=rate, batch_size=32)
        for window, rate in itertools.product(windows, (1e-4, 5e-4, 1e-3))
    ]
    rows = pd.concat(fits).assign(station=station, split="validation")
    return pd.concat([rows, rows.assign(split="test", predicted_c=rows["window"] * 100.0)], ignore_index=True)


def test_one_parameter_varies_while_the_others_keep_the_base_setting():
    table = sensitivity(
        pd.concat([*spreads(grid("calm", 100)), *spreads(grid("wild", 300))], ignore_index=True)
    )
    calm = select(table, station="calm").set_index("parameter")["median_c"]
    assert calm.to_dict() == pytest.approx({"window": 100 * 20 * 5e-4, "learning_rate": 100 * 20 * 9e-4})
    study = select(table, level="study", parameter="window").iloc[0]
    assert list(study[["days", "mean_c", "max_c"]]) == pytest.approx([58, 2, 3])
    assert list(study[["low_station", "high_station", "max_station"]]) == ["calm", "wild", "wild"]


def test_a_grid_without_the_base_value_holds_its_middle_one():
    _, by_rate = spreads(grid("a", 100, windows=(3, 5, 9)))
    assert list(by_rate["spread"]) == pytest.approx([100 * 5 * 9e-4] * 29)
