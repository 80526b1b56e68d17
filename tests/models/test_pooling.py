import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from sklearn.linear_model import Ridge

from rivertemp_pipeline.models.pooling import pooled_ridge

PENALTY = st.floats(0.1, 1000)


@given(st.lists(st.integers(2, 30), min_size=1, max_size=4), PENALTY, PENALTY)
def test_it_equals_one_large_ridge_with_shared_columns_and_each_stations_own(lengths, shared, own):
    random = np.random.default_rng(0)
    stations = [
        (random.normal(size=(n, 3)), random.normal(size=n), random.uniform(0.1, 2, n)) for n in lengths
    ]
    stations[0][1][0] = np.nan
    xs, ys, weights = zip(*stations, strict=True)
    x = np.hstack([np.vstack(xs) / np.sqrt(shared), block_diag(*xs) / np.sqrt(own)])
    large = Ridge(1, fit_intercept=False).fit(x[1:], np.concatenate(ys)[1:], np.concatenate(weights)[1:])
    expected = large.coef_[:3] / np.sqrt(shared) + large.coef_[3:].reshape(-1, 3) / np.sqrt(own)
    assert pooled_ridge(stations, shared, own) == pytest.approx(expected, abs=1e-7)
