"""Issue a study's daily forecast, and publish it."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rivertemp_pipeline.api.studies import as_stations, as_workspace
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.issuing import issue_forecasts
from rivertemp_pipeline.forecasting.publication import feed_of, write_site
from rivertemp_pipeline.stages.workspace import Workspace


def issue_forecast(
    study: Workspace | str | Path,
    stations: str | Sequence[str] = (),
    site: str | Path | None = None,
    outlook: str | Path | None = None,
) -> dict[str, Any]:
    """Issue today's forecast as `rivertemp forecast` does, and return its JSON feed.

    The site is written to the folder `site`, or else to the study's own, if it has one. `outlook` is a file
    that takes the place of `forecast.outlook`.
    """
    workspace = as_workspace(study)
    if not workspace.study.models:
        raise RivertempError(f"{workspace.study.name} has no models; name some under `models`, and build")
    issues = issue_forecasts(workspace, as_stations(workspace, stations), outlook=outlook)
    if folder := Path(site).expanduser() if site else workspace.study.site.folder:
        write_site(workspace, issues, folder)
    return dict(json.loads(feed_of(workspace, issues).to_json()))
