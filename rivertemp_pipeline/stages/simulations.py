"""air2stream's free-running simulations, and their errors in calibration and validation."""

from collections.abc import Sequence

import pandas as pd

from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.evaluation.simulations import SIMULATION_RMSE, SIMULATIONS, free_runs, summarize
from rivertemp_pipeline.stages.declare import station_table, table
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.predictions import Fitted, for_each_fit


@station_table(SIMULATIONS, Kind.PREDICTIONS)
def simulate(air2stream_fits: Sequence[Fitted]) -> pd.DataFrame:
    return for_each_fit(
        air2stream_fits, lambda f: free_runs(f.test_fit(), f.days().days, f.origins.test_start)
    )


@table(SIMULATION_RMSE, each_station=True)
def simulation_errors(air2stream_fits: Sequence[Fitted], simulations: pd.DataFrame) -> pd.DataFrame:
    def errors(fitted: Fitted) -> pd.DataFrame:
        runs = select(simulations, model=fitted.name, scheme=fitted.scheme)
        return pd.DataFrame([summarize(fitted.test_fit(), runs)], columns=list(SIMULATION_RMSE.columns))

    return for_each_fit(air2stream_fits, errors)
