"""The tables and the figure of the reaches."""

from typing import TYPE_CHECKING

import pandas as pd

from rivertemp_pipeline.evaluation import reach
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.stages.declare import figure, table
from rivertemp_pipeline.stages.reach import Sensors

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@figure("reach", "Water temperature by distance and time, and its error at the sensors.", each_station=True)
def distance_and_time(sensors: Sensors) -> "Figure":
    from rivertemp_pipeline.publishing.figures.reach import distance_time

    return distance_time(sensors.lake.table(sensors.field), _errors(sensors), sensors.timezone or "UTC")


@table(reach.REACH_COEFFICIENTS, each_station=True)
def coefficients(sensors: Sensors) -> pd.DataFrame:
    learnt = stored.from_bytes(sensors.lake.read(sensors.fit)).notes["coefficients"]
    return pd.DataFrame(learnt).reindex(columns=list(reach.REACH_COEFFICIENTS.columns))


@table(reach.REACH_SCORES, each_station=True)
def scores(sensors: Sensors) -> pd.DataFrame:
    return reach.reach_scores(_errors(sensors))


@table(reach.REACH_SENSORS, each_station=True)
def errors_by_sensor(sensors: Sensors) -> pd.DataFrame:
    return reach.reach_sensors(_errors(sensors))


def _errors(sensors: Sensors) -> pd.DataFrame:
    return reach.errors(sensors.lake.table(sensors.field), sensors.rows(), sensors.test_start)
