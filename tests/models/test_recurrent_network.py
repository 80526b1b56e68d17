"""The hand-derived passes against the paper's formulas in PyTorch, with autograd."""

import numpy as np
import pytest
import torch
from torch import nn

from rivertemp_pipeline.models.recurrent import lstm, xlstm
from rivertemp_pipeline.models.recurrent.network import Network, initial_weights
from rivertemp_pipeline.models.recurrent.training import CpuTrainer, Learner, train

CELLS = {"lstm": lstm.CELL, "xlstm": xlstm.CELL}
both_cells = pytest.mark.parametrize("kind", CELLS)


class Reference(nn.Module):
    """Section 2.4 of the Yangtze paper, layer by layer."""

    def __init__(self, kind, variables):
        super().__init__()
        self.kind, self.project = kind, nn.Linear(variables, 128)
        if kind == "lstm":
            self.lstm = nn.LSTM(128, 128, batch_first=True)
        else:
            self.input, self.hidden = nn.Linear(128, 512), nn.Linear(128, 512, bias=False)
            self.norm = nn.LayerNorm(128)
        self.prelu, self.head = nn.PReLU(), nn.Linear(128, 1)

    def forward(self, windows, dropout=1.0):
        x = self.project(windows)
        last = self.lstm(x)[1][0][0] if self.kind == "lstm" else self.exponential_cell(x)
        return self.head(self.prelu(last) * dropout).squeeze(1)

    def exponential_cell(self, x):
        hidden, memory, normaliser, stabiliser = torch.zeros(4, len(x), 128, dtype=x.dtype)
        for day in range(x.shape[1]):
            write, keep, candidate, show = (self.input(x[:, day]) + self.hidden(hidden)).split(128, dim=1)
            keep = keep + stabiliser
            stabiliser = torch.max(keep, write)
            write, keep = (write - stabiliser).exp(), (keep - stabiliser).exp()
            memory = keep * memory + write * candidate.tanh()
            normaliser = keep * normaliser + write
            hidden = show.sigmoid() * self.norm(memory / (normaliser + 1e-6)).tanh()
        return hidden

    def arrays(self, of=lambda parameter: parameter):
        """The parameters, or their gradients, under rivertemp's names and in its layout."""
        found = {name: of(parameter).detach().numpy().T for name, parameter in self.named_parameters()}
        found["head.weight"], found["prelu"] = found["head.weight"][:, 0], found.pop("prelu.weight")
        if self.kind == "xlstm":
            return {"norm": np.stack([found.pop("norm.weight"), found.pop("norm.bias")]), **found}
        for part in ("weight", "bias"):
            found[f"input.{part}"] = found.pop(f"lstm.{part}_ih_l0")
            found[f"hidden.{part}"] = found.pop(f"lstm.{part}_hh_l0")
        return found

    def loss(self, windows, targets, dropout):
        windows, targets, dropout = (torch.tensor(array).double() for array in (windows, targets, dropout))
        self.zero_grad()
        loss = nn.functional.mse_loss(self(windows, dropout), targets)
        loss.backward()
        return loss.item()


def twins(kind, variables, days, jitter=0.05):
    """Both networks with the same weights, moved off their starting values. The reference is float64."""
    torch.manual_seed(0)
    reference = Reference(kind, variables)
    for parameter in reference.parameters():
        parameter.data += jitter * torch.randn_like(parameter)
    return Network(CELLS[kind], reference.arrays(), days), reference.double()


def batch(count, days, variables, seed=0):
    random = np.random.default_rng(seed)
    windows = random.standard_normal((count, days, variables), np.float32)
    dropout = np.float32(1.25) * (random.random((count, 128)) > 0.2)
    return windows, random.standard_normal(count, np.float32), dropout


def assert_close(ours, theirs, share):
    assert ours.keys() == theirs.keys()
    for name, expected in theirs.items():
        assert np.linalg.norm(ours[name] - expected) <= share * np.linalg.norm(expected), name


@both_cells
@pytest.mark.parametrize(("variables", "seed"), [(3, 42), (2, 7)])
def test_weights_start_as_pytorchs_do_from_the_same_seed(kind, variables, seed):
    torch.manual_seed(seed)
    assert_close(initial_weights(CELLS[kind], variables, seed), Reference(kind, variables).arrays(), 1e-6)


@both_cells
@pytest.mark.parametrize(("count", "days", "variables"), [(16, 30, 3), (7, 10, 2), (1, 1, 1), (70, 5, 4)])
def test_outputs_and_gradients_match_autograd(kind, count, days, variables):
    network, reference = twins(kind, variables, days)
    network.backpropagate(*batch(64, days, variables, seed=1))  # must leave nothing behind
    windows, targets, dropout = batch(count, days, variables)

    loss = network.backpropagate(windows, targets, dropout)

    assert loss == pytest.approx(reference.loss(windows, targets, dropout), rel=1e-4)
    assert_close(network.gradients.named, reference.arrays(lambda parameter: parameter.grad), 1e-4)
    expected = reference(torch.tensor(windows).double()).detach()
    np.testing.assert_allclose(network.predict(windows), expected, atol=2e-5)


def test_the_gradient_passes_through_the_stabiliser_where_it_does_not_cancel():
    _, reference = twins("xlstm", 3, 4)
    reference.input.bias.data[:128] -= 14  # the input gate, and so n, falls to about n's epsilon
    network, sample = Network(xlstm.CELL, reference.arrays(), 4), batch(8, 4, 3)
    network.backpropagate(*sample)
    reference.loss(*sample)
    assert_close(network.gradients.named, reference.arrays(lambda parameter: parameter.grad), 1e-3)


@both_cells
def test_saturated_gates_give_the_formulas_output(kind):
    network, reference = twins(kind, 3, 6)
    windows = 300 * batch(8, 6, 3)[0]
    expected = reference(torch.tensor(windows).double()).detach()
    np.testing.assert_allclose(network.predict(windows), expected, atol=1e-3)


@both_cells
def test_adam_steps_match_pytorchs(kind):
    network, reference = twins(kind, 3, 10)
    start = {name: weight.copy() for name, weight in reference.arrays().items()}
    samples, theirs = batch(80, 10, 3)[:2], torch.optim.Adam(reference.parameters(), 1e-3)
    CpuTrainer(Learner(network, samples, samples, 1e-3, 16, seed=0)).epoch()
    for sample in Learner(network, samples, samples, 1e-3, 16, seed=0).batches():
        reference.loss(*sample)
        theirs.step()

    def moves(weights):
        moved = {name: weight - start[name] for name, weight in weights.items()}
        if kind == "xlstm":  # the input gate's bias cancels in c / n, so Adam moves it on rounding noise
            moved["input.bias"] = moved["input.bias"][128:]
        return moved

    assert_close(moves(network.weights.named), moves(reference.arrays()), 2e-3)


@both_cells
def test_a_forecast_is_bit_identical_whatever_is_forecast_with_it(kind):
    network, windows = twins(kind, 3, 10)[0], batch(150, 10, 3)[0]
    together = network.predict(windows)
    spoiled = windows.copy()
    spoiled[1::3, 4], spoiled[2::3, 4] = np.nan, 1e30

    beside_spoiled = network.predict(spoiled)

    assert np.isnan(beside_spoiled[1::3]).all()
    np.testing.assert_array_equal(beside_spoiled[::3], together[::3])
    np.testing.assert_array_equal([network.predict(window[None])[0] for window in windows], together)


def test_training_ends_on_the_best_validation_epochs_weights():
    network, windows = twins("lstm", 2, 3, jitter=0)[0], batch(64, 3, 2)[0]
    signal = windows[:, -1, 0]
    # Training passes the validation targets on its way to its own.
    learner = Learner(network, (windows, signal), (windows, signal / 2), 5e-4, 16, seed=0)
    train([learner], 12, CpuTrainer(learner).epoch)

    assert 0 < learner.best < 11
    assert np.mean((network.predict(windows) - signal / 2) ** 2) == min(learner.losses["validation"])


def test_each_epoch_shows_every_window_once_in_a_new_order_with_a_fifth_of_the_units_dropped(monkeypatch):
    network, windows = twins("lstm", 2, 3)[0], batch(50, 3, 2)[0]
    samples, calls = (windows, np.arange(50, dtype=np.float32)), []
    monkeypatch.setattr(network, "backpropagate", lambda *sample: calls.append(sample) or 1.0)

    learner = Learner(network, samples, samples, 1e-3, 16, seed=0)
    train([learner], 2, CpuTrainer(learner).epoch)

    assert [len(call[0]) for call in calls] == [16, 16, 16, 2] * 2
    shown, targets, dropout = (np.concatenate(part) for part in zip(*calls, strict=True))
    np.testing.assert_array_equal(shown, windows[targets.astype(int)])
    assert sorted(targets[:50]) == sorted(targets[50:]) == list(range(50))
    assert list(targets[:50]) != list(targets[50:])
    assert set(dropout.flat) == {0, 1.25}
    assert np.mean(dropout == 0) == pytest.approx(0.2, abs=0.015)
