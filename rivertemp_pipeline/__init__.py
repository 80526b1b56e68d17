"""rivertemp: from a river's raw records to water-temperature forecasts and published tables.

The names here are the public interface. Each is imported when first used, so importing the package is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rivertemp_pipeline.api.conformance import check_model as check_model
    from rivertemp_pipeline.api.explaining import compare_plans as compare_plans
    from rivertemp_pipeline.api.explaining import explain as explain
    from rivertemp_pipeline.api.fitted import FittedModel as FittedModel
    from rivertemp_pipeline.api.fitting import fit as fit
    from rivertemp_pipeline.api.forecasts import issue_forecast as issue_forecast
    from rivertemp_pipeline.api.model_file import load as load
    from rivertemp_pipeline.api.pretrained import forecast as forecast
    from rivertemp_pipeline.api.pretrained import reconstruct as reconstruct
    from rivertemp_pipeline.api.reading import read as read
    from rivertemp_pipeline.api.studies import build as build
    from rivertemp_pipeline.api.studies import read_table as read_table
    from rivertemp_pipeline.defs.component import StudyComponent as StudyComponent
    from rivertemp_pipeline.defs.definitions import study_definitions as study_definitions
    from rivertemp_pipeline.errors import RivertempError as RivertempError
    from rivertemp_pipeline.lake.store import Lake as Lake
    from rivertemp_pipeline.locations import open_study as open_study
    from rivertemp_pipeline.models.protocol import Fit as Fit
    from rivertemp_pipeline.models.protocol import Forecaster as Forecaster
    from rivertemp_pipeline.models.protocol import StationDays as StationDays
    from rivertemp_pipeline.models.protocol import Task as Task
    from rivertemp_pipeline.schemas import Column as Column
    from rivertemp_pipeline.schemas import Table as Table
    from rivertemp_pipeline.settings import StudyPath as StudyPath
    from rivertemp_pipeline.sources.protocol import Collected as Collected
    from rivertemp_pipeline.sources.protocol import RawFile as RawFile
    from rivertemp_pipeline.sources.protocol import Site as Site
    from rivertemp_pipeline.sources.protocol import Source as Source
    from rivertemp_pipeline.stages.declare import figure as figure
    from rivertemp_pipeline.stages.declare import table as table
    from rivertemp_pipeline.stages.workspace import Workspace as Workspace
else:
    _NAMES = {
        "api.conformance": ["check_model"],
        "api.fitted": ["FittedModel"],
        "api.fitting": ["fit"],
        "api.forecasts": ["issue_forecast"],
        "api.explaining": ["compare_plans", "explain"],
        "api.model_file": ["load"],
        "api.pretrained": ["forecast", "reconstruct"],
        "api.reading": ["read"],
        "api.studies": ["build", "read_table"],
        "defs.component": ["StudyComponent"],
        "defs.definitions": ["study_definitions"],
        "errors": ["RivertempError"],
        "lake.store": ["Lake"],
        "locations": ["open_study"],
        "models.protocol": ["Fit", "Forecaster", "StationDays", "Task"],
        "schemas": ["Column", "Table"],
        "settings": ["StudyPath"],
        "sources.protocol": ["Collected", "RawFile", "Site", "Source"],
        "stages.declare": ["figure", "table"],
        "stages.workspace": ["Workspace"],
    }
    _MODULES = {name: module for module, names in _NAMES.items() for name in names}
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
