"""The compiled product and activations against NumPy, and the cache of their machine code."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import rivertemp_pipeline
from rivertemp_pipeline.models.recurrent import activations, product


@given(st.integers(1, 5), st.integers(0, 140), st.integers(1, 3), st.booleans(), st.sampled_from("CF"))
def test_the_product_matches_numpys(tiles_down, depth, tiles_across, add, order):
    rows, columns = tiles_down * product.ROWS, tiles_across * product.COLUMNS
    random = np.random.default_rng(depth)
    a, b, out = (
        random.standard_normal(shape, np.float32)
        for shape in ((rows, depth), (depth, columns), (rows, columns))
    )
    expected = a.astype(float) @ b + add * out
    product.multiply(np.asarray(a, order=order), b, out, add)
    np.testing.assert_allclose(out, expected, atol=1e-4)


@pytest.mark.parametrize(
    "shapes",
    [((3, 8), (8, 64), (3, 64)), ((4, 8), (8, 65), (4, 65)), ((4, 8), (9, 64), (4, 64))],
)
def test_the_product_refuses_shapes_that_would_overrun_an_array(shapes):
    with pytest.raises(ValueError, match="whole tiles"):
        product.multiply(*(np.zeros(shape, np.float32) for shape in shapes), False)


def test_the_product_is_right_on_a_processor_without_wide_vectors():
    script = """
import numpy as np
from rivertemp_pipeline.models.recurrent import product
a, b = np.random.default_rng(0).integers(-9, 9, (2, 48, 48)).astype(np.float32)
out = b.copy()
product.multiply(a, b, out, True)
assert product.COLUMNS == 16 and (out == b + a @ b).all()
"""
    subprocess.run([sys.executable, "-c", script], env={**os.environ, "NUMBA_ENABLE_AVX": "0"}, check=True)


@numba.njit
def compiled(x):
    return activations.exp(x), activations.sigmoid(x), activations.tanh(x)


@given(st.floats(-40, 40, width=32))
def test_exp_is_good_to_a_few_parts_in_a_million(x):
    assert compiled(np.float32(x))[0] == pytest.approx(np.exp(x), rel=3e-6, abs=0)


@given(st.floats(-8, 8, width=32) | st.floats(width=32))
def test_sigmoid_and_tanh_hold_for_every_float(x):
    assert compiled(np.float32(x))[1] == pytest.approx(expit(x), abs=2e-7, nan_ok=True)
    assert compiled(np.float32(x))[2] == pytest.approx(np.tanh(x), abs=4e-7, nan_ok=True)


ONE_DAY = """
import numpy as np
from rivertemp_pipeline.models.recurrent import lstm
gates, hidden = np.ones((2, 1, 512), np.float32)
lstm.forward(gates, hidden * 0, hidden * 0, hidden, hidden)
print(hidden[0, 0], sum(lstm.forward.stats.cache_hits.values()))
"""


def test_workers_share_compiled_code_until_a_file_that_it_calls_changes(tmp_path):
    package = tmp_path / "rivertemp_pipeline"
    shutil.copytree(Path(rivertemp_pipeline.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def workers(count):
        command = [sys.executable, "-c", ONE_DAY]
        started = [
            subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE)
            for _ in range(count)
        ]
        return [tuple(map(float, worker.communicate()[0].split())) for worker in started]

    expected = expit(1) * np.tanh(expit(1) * np.tanh(1))
    assert [hidden for hidden, _ in workers(2)] == pytest.approx([expected] * 2)
    assert workers(1) == [(pytest.approx(expected), 1)]
    source = package / "models/recurrent/activations.py"
    source.write_text(source.read_text().replace("return TWO * sigmoid(TWO * x) - ONE", "return ONE"))
    assert workers(1) == [(pytest.approx(expit(1)), 0)]
