"""The Catu model against its targets.

    python benchmarks/pinn.py [speed] [alaska] [reach] [exact]

speed   the fit beside the same network, loss, batches and schedule written plainly in two ways, in CPU time
alaska  test RMSE on alaska2, with and without physics
reach   test RMSE on the real reach, from its raw files with no quality control
exact   the closed-form solution, forwards and backwards
"""

import sys
import time

import numpy as np
import pandas as pd
import torch
from measuring import SHARED, ratio, row

from rivertemp_pipeline import windows
from rivertemp_pipeline.evaluation.reach import errors, reach_scores
from rivertemp_pipeline.models.hindcast import hindcast
from rivertemp_pipeline.models.pinn import equation, network, reconstruction, training
from rivertemp_pipeline.models.pinn.forecaster import PinnLstm
from rivertemp_pipeline.models.pinn.hybrid import DAY_S, INSTANTS
from rivertemp_pipeline.models.pinn.reach_settings import Reach
from rivertemp_pipeline.models.protocol import Fit, StationDays
from tests import reaches

SPEED_TARGET = 2


def temperature(hybrid, x_m, t_s, weights):
    """The PINN's change since the start of the day, in units of step_c, with one row for each point."""
    fraction = t_s[:, None] / DAY_S
    splines = network.splines(fraction) - network.splines(torch.zeros_like(fraction))
    weights = weights.unflatten(-1, (4, -1))
    return (splines[:, :, None] * weights * hybrid.pinn.profiles(x_m[:, None])[:, None]).sum((1, 2))


def plain_losses(hybrid, examples, lstm, shared):
    """As a PINN is usually written: every collocation point goes through the network and torch.autograd.

    `shared` runs the hidden layers, which do not read x or t, once for a day rather than for each point.
    """
    batch = examples.windows
    count, instants = len(examples.weight), torch.tensor(INSTANTS).float() * DAY_S
    grid = torch.meshgrid(instants, torch.arange(count).float(), hybrid.x_m, indexing="ij")
    t_s, rows, x_m = (axis.flatten().clone() for axis in grid)
    branch, last = hybrid.pinn.branch, batch.conditions[:, -1]
    weights = branch(last)[rows.long()] if shared else branch(last[rows.long()])
    change = temperature(hybrid, x_m.requires_grad_(), t_s.requires_grad_(), weights)
    temp = batch.water_c[rows.long(), -1] + hybrid.step_c * change
    d_t, d_x = torch.autograd.grad(temp.sum(), [t_s, x_m], create_graph=True)
    (d_xx,) = torch.autograd.grad(d_x.sum(), x_m, create_graph=True)
    field = equation.Field(*(part.view_as(grid[0]) for part in (temp, d_t, d_x, d_xx)))

    steps = (batch.conditions if lstm else batch.conditions[:, -1:]).flatten(0, 1)
    estimates = temperature(hybrid, torch.zeros(len(steps)), torch.full((len(steps),), DAY_S), branch(steps))
    estimates = estimates.view(count, -1)
    terms = {"pde": hybrid.pde_loss(field, batch), "data": hybrid.misfit(estimates[:, -1], examples)}
    if lstm:
        terms["lstm"] = hybrid.misfit(hybrid.refine(estimates, batch.conditions), examples)
    return terms


def plain_fit(settings, history, shared):
    hybrid, training_set = training.untrained(settings, history)
    generator, days = torch.Generator().manual_seed(settings.seed), training_set.count
    for lstm in (False, True):
        epochs, size, rate = training.phase_of(settings, lstm)
        optimizer = torch.optim.AdamW(training.parameter_groups(hybrid), weight_decay=settings.weight_decay)
        schedule = training.one_cycle(optimizer, rate, epochs * training.steps_per_epoch(days, size))
        for batches in training_set.epochs(hybrid, epochs, size, generator):
            for batch in batches:
                terms = plain_losses(hybrid, batch, lstm, shared)
                optimizer.zero_grad()
                sum(getattr(settings, f"{name}_weight") * term for name, term in terms.items()).backward()
                optimizer.step()
                schedule.step()
    return {name: values.numpy() for name, values in hybrid.state_dict().items()}


def alaska2(data):
    folder = data / "rivers/alaska2"
    for entry in pd.read_csv(folder / "stations.csv", parse_dates=["test_start"]).itertuples():
        daily = pd.read_csv(folder / f"{entry.station}.csv", parse_dates=["date"])
        days, site = windows.calendar_days(daily, "no_discharge"), {"latitude": entry.latitude}
        history = StationDays(entry.station, windows.before(days, entry.test_start), site)
        yield history, StationDays(entry.station, days, site), entry.test_start


def rmse(model, fit, station, origin):
    rows = hindcast(model, [fit], station, origin)
    squared = (rows["predicted_c"] - rows["observed_c"]) ** 2
    return squared.groupby([rows["split"], rows["mode"], rows["lead"]]).mean() ** 0.5


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def speed(data):
    model, seconds = PinnLstm(), dict.fromkeys(["ours", "plain", "plain, hidden layers shared"], 0.0)
    for history, station, origin in alaska2(data):
        notes = PinnLstm(pinn_epochs=1, hybrid_epochs=1).fit({}, [history]).notes  # also warms torch up
        runs = [timed(lambda seen: model.fit({}, [seen]).arrays, history)]
        runs += [timed(plain_fit, model, history, shared) for shared in (False, True)]
        for name, (arrays, spent) in zip(seconds, runs, strict=True):
            error = rmse(model, Fit(arrays, notes), station, origin)["validation", "past", 1]
            print(f"{station.station}, {name}: {spent:.2f} s to {error:.4f} °C")
            seconds[name] += spent
    ours = seconds.pop("ours")
    for name, spent in seconds.items():
        ratio(f"pinn_lstm, times as fast as {name}, CPU time", spent, ours, at_least=SPEED_TARGET)


def alaska(data):
    next_day = []
    for physics in (True, False):
        for seed in range(3):
            model = PinnLstm(physics=physics, seed=seed)
            scores = [rmse(model, model.fit({}, [seen]), *rest)["test"] for seen, *rest in alaska2(data)]
            mean = (sum(scores) / len(scores)).unstack()[[1, 3, 7]].round(4)
            print(f"physics {physics}, seed {seed}, leads 1, 3, 7:", mean.T.to_dict("list"))
            next_day += [mean.loc["past", 1]] if physics else []
    row("pinn_lstm on alaska2, test RMSE a day ahead in past mode, °C", np.mean(next_day), at_most=0.455)


def reach(data):
    water, weather = (
        pd.read_csv(data / "reach" / name, index_col="time", parse_dates=True).tz_localize("UTC")
        for name in ("water_temp_c.csv", "weather.csv")
    )
    rows, test_start = reaches.as_rows(water.rename(columns=float), weather), pd.Timestamp("2012-06-17")
    fit, seconds = timed(reconstruction.fit, rows[rows["date"] < test_start], Reach())
    print(pd.DataFrame(fit.notes["coefficients"]).round(3))
    scores = reach_scores(errors(reconstruction.field(fit, rows, Reach(), test_start), rows, test_start))
    print(scores.round(4))
    test_rmse = scores.set_index(["split", "predictor"]).loc[("test", "pinn"), "rmse_c"]
    row("the real reach, test RMSE, °C", test_rmse, f"fitted in {seconds:.1f} s", at_most=0.133)


def exact(_):
    river = {"velocity": 0.1, "dispersion": 50, "loss": 2e-5, "length_m": 5000}
    endless = {name: river[name] for name in ("velocity", "dispersion", "loss")}
    rows = reaches.as_rows(reaches.sensors([0], days=2, **endless))
    described = Reach(**reaches.described(**endless, length_m=10_000))
    field = reconstruction.field(reconstruction.fit(rows, described), rows, described, pd.Timestamp.max)
    field = field.pivot(index="time", columns="position_m", values="water_temp_c").loc[:, :5000]
    seconds = (field.index - reaches.START).total_seconds()
    error = field.to_numpy() - reaches.from_level(field.columns.to_numpy(), seconds, **endless)
    row("closed form with no interior data, RMSE, °C", np.sqrt(np.mean(error**2)), at_most=0.02)
    found = []
    for seed in range(10):
        water = reaches.sensors(np.linspace(0, 5000, 6), noise_c=0.05, seed=seed, **river)
        learnt = reconstruction.fit(reaches.as_rows(water), Reach(length_m=5000)).notes["coefficients"]
        found.append([learnt[0]["value"] / river["velocity"], learnt[1]["value"] / river["dispersion"]])
    velocity, dispersion = 100 * np.abs(np.array(found) - 1).max(0)
    row("closed form, worst error of U in 10 draws, %", velocity, at_most=5)
    row("closed form, worst error of D_L in 10 draws, %", dispersion, at_most=20)


if __name__ == "__main__":
    torch.set_num_threads(1)
    parts = {part.__name__: part for part in (speed, alaska, reach, exact)}
    for name in sys.argv[1:] or parts:
        parts[name](SHARED / "data")
