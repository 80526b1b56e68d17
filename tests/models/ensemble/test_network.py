import subprocess
import sys

import numpy as np
import pytest
import torch

from rivertemp_pipeline.models.ensemble import network, training


def test_the_network_forecasts_in_numpy_as_it_was_trained_in_torch():
    random = np.random.default_rng(0)
    shapes = network.initial(random, width=5, stations=40)
    weights = {name: random.normal(0, 0.2, array.shape) for name, array in shapes.items()}
    days = random.normal(0, 3, (40, 5)), random.uniform(-1, 25, 40), random.uniform(-30, 30, (40, 8))
    tensors = {name: torch.tensor(array) for name, array in weights.items()}
    trained = network.roll_out(training.TORCH, tensors, *map(torch.tensor, days)).numpy()
    assert network.roll_out(network.NUMPY, weights, *days) == pytest.approx(trained, rel=1e-9)


def test_a_forecast_does_not_load_torch():
    code = "import sys, rivertemp_pipeline.models.ensemble.blend; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
