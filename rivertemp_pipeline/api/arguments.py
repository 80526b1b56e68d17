"""Validate a function's arguments by the same rules as the keys of a study."""

from collections.abc import Mapping
from typing import Any

from rivertemp_pipeline.config.study import Station, model_of
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models.protocol import Forecaster
from rivertemp_pipeline.schemas import WATER
from rivertemp_pipeline.settings import explained, unknown

# A model's name, `module:Class`, a block as in a study's `models`, a class or an instance.
Model = str | Mapping[str, Any] | type[Forecaster] | Forecaster

NOT_OF_THE_SITE = {"station", "sources", "test_start", "probes", "quality"}


def as_model(model: Model) -> Forecaster:
    if isinstance(model, Forecaster):
        return model
    with explained("model"):
        if isinstance(model, type) and issubclass(model, Forecaster):
            return model()
        if not isinstance(model, str | Mapping):
            raise ValueError(f"give a name such as 'ridge', or a Forecaster, not a {type(model).__name__}")
        return model_of(model, {})[1]


def as_station(site: Mapping[str, Any]) -> Station:
    """A station with these keys, such as `latitude`, and no records."""
    known = Station.model_fields.keys() - NOT_OF_THE_SITE
    if strays := [key for key in site if key not in known]:
        raise RivertempError(
            f"{unknown('keyword', strays[0], known)}. A model's own settings go in its block, such as "
            "{'model': 'lstm', 'epochs': 20}"
        )
    with explained("the site"):
        return Station.model_validate({**site, "station": "site", "sources": "none.csv"})


def site_for(model: Forecaster, site: Mapping[str, Any]) -> dict[str, Any]:
    """The keys that the model reads, as `StationDays.site` holds them."""
    station = as_station({key: value for key, value in site.items() if key != "target"})
    return station.site_for(model.site_keys, site.get("target", WATER))
