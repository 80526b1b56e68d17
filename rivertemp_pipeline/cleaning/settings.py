"""What a study may say about a station's probes, and about the limits of its quality control."""

from datetime import date, datetime
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from rivertemp_pipeline.settings import Settings


def _moment(given: Any) -> str:
    """A day or a clock time in ISO form. It stays text because a day, as an end, includes all its hours."""
    text = str(given)
    try:
        return (date if len(text) <= len("2024-05-01") else datetime).fromisoformat(text).isoformat()
    except ValueError:
        raise ValueError(f"'{text}' is not a day or time such as 2024-05-01 or 2024-05-01 14:30") from None


Moment = Annotated[str, BeforeValidator(_moment)]


class Deployment(Settings):
    """One entry of a station's `probes`. Without `probe` and `source`, it is about all its probes."""

    probe: str | None = None
    source: str | None = None
    start: Moment | None = None
    end: Moment | None = None
    offset_c: float | None = Field(None, ge=-10, le=10)  # added to each reading
    position_m: float | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.start and self.end and self.start[: len(self.end)] > self.end:
            raise ValueError(f"the deployment ends ({self.end}) before it starts ({self.start})")
        return self


class Quality(Settings):
    """The limits of the tests on water temperature."""

    spike_c: float = Field(2.0, gt=0)
    rate_c_per_h: float = Field(6.0, gt=0)
    flat_hours: float = Field(18.0, gt=0)
    ice_c: float = Field(1.0, ge=0)  # up to here, a flat line is water under ice
    daily_range_c: float = Field(12.0, gt=0)  # a wide day; the limits for air scale with it
    disagreement_c: float = Field(1.0, gt=0)
    daily_tests: bool = True  # off for a daily record that has been reviewed already
    jump_c: float = Field(5.0, gt=0)  # from one daily value to the next
    season_c: float = Field(8.0, gt=0)  # from what any earlier year had at that time
