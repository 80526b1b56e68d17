"""What is known of a site, and how the networks read it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field, ValidationError

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.settings import Settings, complaint

EARTH_RADIUS_KM = 6371.0
# The networks learn regional differences around these points. Far from all of them, none applies.
REGIONS = np.array(
    [(latitude, longitude) for latitude in (34, 44) for longitude in (-122, -112, -100, -88, -76)]
    + [(58.5, -157), (61, -150), (65, -150), (60.5, -144)]
)
REGION_RADIUS_KM = np.where(REGIONS[:, 0] > 50, 300.0, 600.0)


class Site(Settings):
    """Any of these may be unknown."""

    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=180)
    drainage_area_km2: float | None = Field(None, gt=0)
    below_dam: bool | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Site":
        """A site from keywords or a table's row, where an empty value means unknown."""
        try:
            return cls(**{key: value for key, value in given.items() if pd.isna(value) is not True})
        except ValidationError as error:
            problem = error.errors()[0]
            place = "".join(f"{key} is {given[str(key)]!r}: " for key in problem["loc"])
            raise RivertempError(f"the site's {place}{complaint(problem)}") from None

    def features(self) -> Array:
        """Zero stands for unknown."""
        regions = np.zeros(len(REGIONS))
        if self.latitude is not None and self.longitude is not None:
            distance = distance_km(self.latitude, self.longitude, REGIONS[:, 0], REGIONS[:, 1])
            regions = np.exp(-0.5 * (distance / REGION_RADIUS_KM) ** 2)
        away = 0 if self.latitude is None else (abs(self.latitude) - 42) / 15
        return np.array([away, *self.kind(), *regions])

    def kind(self) -> list[float]:
        """The features that do not tell where the site is."""
        area = self.drainage_area_km2
        size = 0 if area is None else np.log(np.clip(area, 1, 100_000) / 500) / 2
        known = [value is not None for value in (self.latitude, area, self.below_dam)]
        return [*known, size, bool(self.below_dam)]


SITE_KEYS = tuple(Site.model_fields)


def distance_km(latitude: float, longitude: float, latitudes: ArrayLike, longitudes: ArrayLike) -> Array:
    """Great-circle distances from one point to several."""
    north, norths = np.radians(latitude), np.radians(latitudes)
    east = np.radians(longitudes) - np.radians(longitude)
    cosine = np.sin(north) * np.sin(norths) + np.cos(north) * np.cos(norths) * np.cos(east)
    return np.asarray(EARTH_RADIUS_KM * np.arccos(np.clip(cosine, -1, 1)))
