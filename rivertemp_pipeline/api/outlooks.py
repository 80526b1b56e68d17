"""Turn a user's frames of coming days, and of earlier outlooks, into what a model is given."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from rivertemp_pipeline.api.frames import as_days, as_frame, as_values, dates_of, require_days_ahead
from rivertemp_pipeline.config.forecast import ErrorByLead
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.outlook_days import of_members, with_eves, with_mean_air
from rivertemp_pipeline.forecasting.weather import NO_RUNS, Foreseen, Outlook, as_runs, foreseen
from rivertemp_pipeline.settings import explained

_ERROR_BY_LEAD = TypeAdapter[tuple[float, ...]](ErrorByLead)


def as_foreseen(
    outlook: pd.DataFrame | None,
    observed: pd.DataFrame,
    leads: int,
    error_c: float | Sequence[float] | None,
    archive: pd.DataFrame | None,
) -> Foreseen | None:
    """`observed` ends on the day that the forecast starts from. `outlook` may have a column `member`."""
    if outlook is None or not len(outlook):
        return None
    if isinstance(outlook, pd.DataFrame) and "member" in outlook:
        days = _rows(outlook.assign(issued=observed.index[-1]), "outlook").drop(columns="issued")
        days = days.set_index("date").asfreq("D")
    else:
        days = with_mean_air(as_days(outlook, "outlook"))
    eve, runs, errors = observed.index[-1], NO_RUNS, None
    require_days_ahead(days, eve, leads)
    if error_c is not None:
        with explained("error_c"):
            errors = _ERROR_BY_LEAD.validate_python(np.asarray(error_c).tolist())
    if archive is not None:
        if "issued" not in as_frame(archive, "archive"):
            raise RivertempError(
                "archive needs a column `issued`, with the day on which each outlook was made"
            )
        runs = as_runs(with_eves(_rows(archive, "archive")))
    dates = days.index.to_numpy()
    lead = (dates - eve.to_datetime64()) // np.timedelta64(1, "D")
    values = np.column_stack([days.to_numpy(float), lead])
    coming = pd.DataFrame(values[lead > 0], dates[lead > 0], [*days.columns, "lead"])
    return foreseen(Outlook(coming, runs, errors), observed, eve)


def _rows(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """A row for each `issued` and `date`."""
    labels = frame.reindex(columns=["issued", "member"]).reset_index(drop=True)
    issued = dates_of(labels[["issued"]].set_axis(["date"], axis="columns"), f"{name}'s issued")
    values = as_values(frame.drop(columns=["issued", "member"], errors="ignore"), name)
    index = pd.MultiIndex.from_arrays(
        [issued, labels["member"], values.index], names=["issued", "member", "date"]
    )
    if index.has_duplicates:
        raise RivertempError(
            f"{name} has several rows for one day of one outlook; give one, or a column `member`"
        )
    return of_members(with_mean_air(values).set_axis(index))
