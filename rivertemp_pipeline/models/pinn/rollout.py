"""Forecasts from a fitted hybrid, each day feeding the next, and their derivatives."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from rivertemp_pipeline.models.pinn.climate import calendar, days_up_to
from rivertemp_pipeline.models.pinn.hybrid import HISTORY, Hybrid
from rivertemp_pipeline.models.pinn.record import has_air
from rivertemp_pipeline.models.protocol import Fit, StationDays
from rivertemp_pipeline.schemas import WEATHER


def restore(fit: Fit, station: StationDays) -> Hybrid:
    hybrid = Hybrid(fit.notes["inputs"], station.site)
    hybrid.load_state_dict({name: torch.tensor(values) for name, values in fit.arrays.items()})
    return hybrid.requires_grad_(False)


def roll(hybrid: Hybrid, days: Tensor, dates: Tensor, outlook: Tensor, floor_c: float) -> Tensor:
    """(issue day, lead). `outlook` is (issue day, lead, input), NaN where unknown."""
    days = hybrid.climate.complete(days, dates[:, :HISTORY])
    forecasts = []
    for lead in range(outlook.shape[1]):
        windows, tomorrow = hybrid.windows(days, dates[:, lead : lead + HISTORY + 1], outlook[:, lead])
        forecasts.append(hybrid(windows).clamp(min=floor_c))
        tomorrow = torch.cat([forecasts[-1][:, None], tomorrow[:, 1:]], dim=1)
        days = torch.cat([days[:, 1:], tomorrow[:, None]], dim=1)
    return torch.stack(forecasts, dim=1)


def forecast(
    fit: Fit, station: StationDays, issued: pd.DatetimeIndex, outlook: pd.DataFrame | None, leads: int
) -> pd.DataFrame:
    """A day with no recent air temperature gets no forecast."""
    hybrid, inputs = restore(fit, station), fit.notes["inputs"]
    days = days_up_to(station.days, inputs, issued, HISTORY)
    dates = calendar(issued, range(1 - HISTORY, leads + 1), station.site.get("latitude"))
    index = pd.MultiIndex.from_product([issued, range(1, leads + 1)], names=["issued", "lead"])
    outlooks = {"past": pd.DataFrame(index=index)} | ({} if outlook is None else {"weather": outlook})
    tables = []
    for mode, weather in outlooks.items():
        values = weather.filter(WEATHER).reindex(index=index, columns=inputs).to_numpy(np.float32)
        ahead = torch.tensor(values).unflatten(0, (len(issued), leads))
        predicted = roll(hybrid, days, dates, ahead, fit.notes["floor_c"]).flatten().double().numpy()
        tables.append(index.to_frame(index=False).assign(mode=mode, predicted_c=predicted))
    table = pd.concat(tables)
    answered = has_air(station.days)[table["issued"]].to_numpy()
    return table.loc[answered, ["mode", "issued", "lead", "predicted_c"]].reset_index(drop=True)


def gradients(fit: Fit, station: StationDays, issued: pd.DatetimeIndex) -> pd.DataFrame:
    """By issue day, the derivative of the next day's forecast by a shift of each input on all days."""
    hybrid, inputs = restore(fit, station), fit.notes["inputs"]
    issued = issued[has_air(station.days)[issued].to_numpy()]
    days = days_up_to(station.days, inputs, issued, HISTORY).requires_grad_()
    dates = calendar(issued, range(1 - HISTORY, 2), station.site.get("latitude"))
    unknown = torch.full((len(issued), 1, len(inputs)), torch.nan)
    (by_day,) = torch.autograd.grad(roll(hybrid, days, dates, unknown, fit.notes["floor_c"]).sum(), days)
    return pd.DataFrame(by_day.sum(dim=1).double().numpy(), issued, inputs)
