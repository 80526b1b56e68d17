"""The study key `operations`."""

from pydantic import Field

from rivertemp_pipeline.config.forecast import Cron
from rivertemp_pipeline.settings import Settings


class OperationsSettings(Settings):
    """A schedule with a cron line here is on from the start. Its time zone is the forecast's."""

    backfill: Cron | None = None
    refit: Cron | None = None
    alert_probability: float = Field(0.5, gt=0, le=1)  # of breaking a standard in the coming week
    keep_runs_days: int | None = Field(30, ge=1)  # in Dagster's run history; None keeps all
    keep_refits_days: int | None = Field(90, ge=1)  # after a newer refit has replaced one; None keeps all
