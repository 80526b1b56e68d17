"""The study key `site`."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from rivertemp_pipeline.settings import Settings, StudyPath


def _unit(given: Any) -> str:
    text = str(given).strip(" °º").upper()
    return {"CELSIUS": "C", "FAHRENHEIT": "F"}.get(text, text)


def _block(given: Any) -> Any:
    """`site` is a block, or just its folder."""
    if isinstance(given, Mapping | SiteSettings):
        return given
    if str(given).lower() in ("true", "false", "yes", "no", "on", "off", ""):
        raise ValueError("name the folder to write the site to, as in `site: public`; or leave the key out")
    return {"folder": given if given is None else str(given)}


class SiteSettings(Settings):
    folder: StudyPath | None = None  # every round writes the site here
    unit: Annotated[Literal["C", "F"], BeforeValidator(_unit)] = "C"  # until a reader chooses the other
    valid_days: int = Field(2, ge=1, le=7)  # counting the day of issue
    notice: str | None = Field(None, max_length=2000)  # plain text, at the foot of each page


SiteKey = Annotated[SiteSettings, BeforeValidator(_block)]
