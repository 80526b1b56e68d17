"""A study and its stations, strictly validated. `study_file` reads one from YAML."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from rivertemp_pipeline.cleaning.settings import Deployment, Quality
from rivertemp_pipeline.config import plugins
from rivertemp_pipeline.config.forecast import ForecastSettings
from rivertemp_pipeline.config.operations import OperationsSettings
from rivertemp_pipeline.config.site import SiteKey, SiteSettings
from rivertemp_pipeline.config.standards import Limit, by_station, threshold_standards
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.scenarios import Scenario
from rivertemp_pipeline.evaluation.standards import Standard
from rivertemp_pipeline.evaluation.thermal import MAXIMUM
from rivertemp_pipeline.models.pinn.forecaster import PinnLstm
from rivertemp_pipeline.models.pinn.reach_settings import Reach
from rivertemp_pipeline.models.protocol import Forecaster
from rivertemp_pipeline.models.recurrent.forecaster import Grid
from rivertemp_pipeline.models.registry import MODELS
from rivertemp_pipeline.schemas import WATER
from rivertemp_pipeline.settings import Settings, Slug, StudyPath, TimeZone, as_list, unknown
from rivertemp_pipeline.sources.protocol import Site, Source
from rivertemp_pipeline.sources.registry import SOURCES
from rivertemp_pipeline.windows import Scheme

MOST_STATIONS = 10_000
MOST_SCENARIOS = 50
PRETRAINED = "pretrained"
NETWORK_KEYS = ("grid", "epochs", "seed")


def _source(given: Any, info: ValidationInfo) -> Source:
    """A source is a block with a `kind`, or just the path of a file."""
    block = {"kind": "file", **(given if isinstance(given, Mapping) else {"path": given})}
    kind = str(block["kind"])
    source = plugins.find_class("kind of source", kind, SOURCES, Source, info.context)
    plain = plugins.plain_name(source, SOURCES) if ":" in kind else kind
    return source.model_validate(block | {"kind": plain}, context=info.context)


def _kind_as_written(source: Source) -> str:
    is_plain = source.kind == plugins.plain_name(type(source), SOURCES)
    return plugins.reference_to(type(source)) if is_plain and source.kind not in SOURCES else source.kind


def _refuse_repeats(kind: str, names: Iterable[str]) -> None:
    # Two names that differ only in case would share a folder on Windows and macOS.
    repeated = [name for name, count in Counter(name.lower() for name in names).items() if count > 1]
    if repeated:
        raise ValueError(f"the {kind} '{repeated[0]}' is listed twice")


class Station(Settings):
    station: Slug
    name: str | None = None
    group: str | None = None
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=180)
    timezone: TimeZone | None = None
    test_start: date | None = None
    depth_m: float | None = Field(None, gt=0, le=300)
    drainage_area_km2: float | None = Field(None, gt=0, le=1e7)
    below_dam: bool | None = None
    reach: Reach | None = None
    probes: Annotated[tuple[Deployment, ...], BeforeValidator(as_list)] = ()
    quality: Quality = Field(default_factory=Quality)
    labels: dict[str, str] = Field(default_factory=dict)
    sources: Annotated[
        tuple[Annotated[SerializeAsAny[Source], BeforeValidator(_source)], ...],
        BeforeValidator(as_list),
        Field(min_length=1),
    ]

    @field_validator("sources")
    @classmethod
    def _label_sources(cls, sources: tuple[Source, ...]) -> tuple[Source, ...]:
        seen: Counter[str] = Counter()
        labelled = []
        for source in sources:
            seen[source.kind] += 1
            default = source.kind if seen[source.kind] == 1 else f"{source.kind}-{seen[source.kind]}"
            labelled.append(source.model_copy(update={"label": source.label or default}))
        _refuse_repeats("source label", (str(source.label) for source in labelled))
        return tuple(labelled)

    @property
    def site(self) -> Site:
        return Site(self.station, self.latitude, self.longitude, self.timezone, self.labels)

    def site_for(self, keys: Iterable[str], target: str) -> dict[str, Any]:
        """A model's `site_keys` with their values here, as `StationDays.site` holds them."""
        return {key: target if key == "target" else getattr(self, key) for key in keys}


class Study(Settings):
    name: Slug
    title: str | None = None
    simulated: bool = False
    code_folder: StudyPath | None = Field(None, validate_default=True)  # before the keys that name code
    stations: tuple[Station, ...] = Field(min_length=1, max_length=MOST_STATIONS)
    schemes: Annotated[tuple[Scheme, ...], BeforeValidator(as_list), Field(min_length=1)] = (
        "no_discharge",
        "with_discharge",
    )
    grid: Grid | None = None
    epochs: int | None = Field(None, ge=1, le=100_000)
    seed: int | None = Field(None, ge=0, lt=2**32)
    models: dict[Slug, SerializeAsAny[Forecaster]] = Field(default=None, validate_default=True)
    standards: Annotated[tuple[Limit, ...], BeforeValidator(as_list)] = ()  # before `target`
    targets: tuple[Literal["water_temp_c", "water_temp_max_c"], ...] = Field(
        default=None, alias="target", min_length=1, validate_default=True
    )
    dates: Annotated[tuple[date, ...], BeforeValidator(as_list)] = ()
    refit: Literal["once", "each_date"] = "once"
    backtests: int = Field(0, ge=0, le=50)
    attribution: bool | None = None
    reconstruction: bool = True
    forecast: ForecastSettings = Field(default_factory=ForecastSettings)
    scenarios: Annotated[
        tuple[Scenario, ...], BeforeValidator(as_list), Field(max_length=MOST_SCENARIOS)
    ] = ()
    site: SiteKey = Field(default_factory=SiteSettings)
    operations: OperationsSettings = Field(default_factory=OperationsSettings)
    threshold_c: float = Field(21.0, ge=0, le=45)
    tables: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()

    @field_validator("code_folder")
    @classmethod
    def _code_folder(cls, folder: Path | None, info: ValidationInfo) -> Path | None:
        if folder and plugins.may_import(info.context):
            plugins.search_also(folder)
        return folder or (info.context or {}).get("folder")

    @field_validator("tables")
    @classmethod
    def _importable(cls, tables: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        for name in tables:
            plugins.find("table", name, {}, info.context)
        return tables

    @field_validator("models", mode="before")
    @classmethod
    def _models(cls, given: Any, info: ValidationInfo) -> dict[str, Forecaster]:
        shared = {key: info.data[key] for key in NETWORK_KEYS if info.data.get(key) is not None}
        if given is None:
            networks = ["lstm", "xlstm"] if shared.keys() & {"grid", "epochs"} else []
            given = ["persistence", *networks, "ridge", "ensemble"]
        named = [model_of(entry, shared, info.context) for entry in as_list(given)]
        _refuse_repeats("model", (name for name, _ in named))
        plain: dict[str, str] = {}  # Dagster's names have only letters, digits and underscores
        for name, _ in named:
            if (other := plain.setdefault(re.sub(r"\W", "_", name), name)) != name:
                raise ValueError(f"the models '{other}' and '{name}' differ only in punctuation; rename one")
        twins = {
            f"{name}_no_physics": model.model_copy(update={"physics": False})
            for name, model in named
            if isinstance(model, PinnLstm) and model.physics
        }
        return dict(named) | {name: twin for name, twin in twins.items() if twin not in dict(named).values()}

    @field_validator("targets", mode="wrap")
    @classmethod
    def _targets(cls, given: Any, checked: Callable[[Any], Any], info: ValidationInfo) -> tuple[str, ...]:
        """The mean comes first. By default they are the mean and whatever the standards are on."""
        needed = {limit.variable: limit.standard for limit in info.data.get("standards", ())}
        targets = checked({WATER, *needed} if given is None else as_list(given))
        _refuse_repeats("target", targets)
        if lacking := sorted(needed.keys() - targets):
            raise ValueError(
                f"the standard '{needed[lacking[0]]}' needs {lacking[0]}, which is not a target; write "
                f"`target: [{WATER}, {MAXIMUM}]`"
            )
        return tuple(sorted(targets))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _refuse_repeats("station", (station.station for station in self.stations))
        _refuse_repeats("scheme", self.schemes)
        _refuse_repeats("date", map(str, self.dates))
        _refuse_repeats("scenario", (scenario.name for scenario in self.scenarios))
        if self.scenarios and not self.models:
            raise ValueError("`scenarios` need a test period; list a model, such as `models: [persistence]`")
        for scenario in self.scenarios:
            if strays := [name for name in scenario.stations if name not in self.by_station]:
                raise ValueError(
                    f"scenario {scenario.name}: {unknown('station', strays[0], self.by_station)}"
                )
        if self.standards:
            _ = self._standards_by_station
        classes: dict[str, type] = {}
        for source in (source for station in self.stations for source in station.sources):
            if (first := classes.setdefault(source.kind, type(source))) is not type(source):
                both = " and ".join(map(plugins.reference_to, (first, type(source))))
                raise ValueError(f"{both} would share the asset raw/{source.kind}; rename one of them")
        if self.refit == "each_date" and not self.dates:
            raise ValueError("`refit: each_date` needs `dates`")
        if self.forecast.model and self.forecast.model not in self.forecast_models:
            raise ValueError(unknown("forecast model", self.forecast.model, self.forecast_models))
        return self

    @property
    def target(self) -> str:
        """What the study's own stages are of: its only target, or else the mean."""
        return self.targets[0]

    @property
    def is_second_target(self) -> bool:
        """Whether this is a study of both targets, as `for_target` gives it for the maximum."""
        return self.targets == (MAXIMUM, WATER)

    def for_target(self, target: str) -> Self:
        """The same study, with this one of its targets as `target`."""
        return self.model_copy(update={"targets": (target, *(t for t in self.targets if t != target))})

    def standards_at(self, station: str) -> list[Standard]:
        """Without `standards`, each target's daily value is held to `threshold_c`."""
        if self.standards:
            return self._standards_by_station[station]
        return threshold_standards(sorted(self.targets), self.threshold_c)

    @cached_property
    def _standards_by_station(self) -> dict[str, list[Standard]]:
        return by_station(self.standards, {station.station: station.group for station in self.stations})

    @property
    def forecast_models(self) -> list[str]:
        """The models that can issue a forecast. The pre-trained one need not be listed."""
        return list(dict.fromkeys([*self.models, PRETRAINED]))

    @cached_property
    def by_station(self) -> dict[str, Station]:
        return {station.station: station for station in self.stations}

    def asked_test_start(self, station: Station) -> date | None:
        """The station's `test_start`, or else the first day of a refit."""
        return station.test_start or (min(self.dates) if self.refit == "each_date" else None)

    @cached_property
    def shared_test_starts(self) -> set[date]:
        """Those that several stations have, as when the study sets one for all."""
        counts = Counter(map(self.asked_test_start, self.stations))
        return {day for day, count in counts.items() if day and count > 1}

    def known(self, stations: Sequence[str]) -> Sequence[str]:
        for station in stations:
            if station not in self.by_station:
                raise RivertempError(unknown("station", station, self.by_station))
        return stations

    def resolved(self) -> dict[str, Any]:
        """The study with every default spelt out, as JSON that validates to the same study."""
        study = self.model_dump(mode="json", by_alias=True)
        study["target"] = study["target"] if len(self.targets) > 1 else self.target
        study["models"] = [{"name": name, **model_block(model)} for name, model in self.models.items()]
        named = [*self.tables, *(block["model"] for block in study["models"] if block["model"] not in MODELS)]
        for station, written in zip(self.stations, study["stations"], strict=True):
            for source, block in zip(station.sources, written["sources"], strict=True):
                block["kind"] = _kind_as_written(source)
                named += [block["kind"]] if source.kind not in SOURCES else []
        return study if named else study | {"code_folder": None}


def model_of(
    entry: Any, shared: Mapping[str, Any], context: plugins.Context = None
) -> tuple[str, Forecaster]:
    """A model is its name, or a block with `model`, its settings and, for a variant, a `name`."""
    settings = dict(entry) if isinstance(entry, Mapping) else {"model": entry}
    kind = str(settings.pop("model", settings.get("name")))
    model = plugins.find_class("model", kind, MODELS, Forecaster, context)
    name = str(settings.pop("name", kind))
    name = plugins.plain_name(model, MODELS) if name == kind and ":" in kind else name
    if name != kind and name in MODELS:
        raise ValueError(f"a variant of {kind} cannot be named '{name}', which is another model")
    for key, field in model.model_fields.items():
        # A fit does not go stale with `grid`, since its task names its own point of the networks' grid.
        if key in ("name", "model") or (key == "grid" and field.annotation is not Grid):
            raise ValueError(f"{kind} cannot have a setting called `{key}`; rename that field")
    inherited = {key: value for key, value in shared.items() if key in model.model_fields}
    return name, model.model_validate(inherited | settings, context=context)


def model_block(model: Forecaster) -> dict[str, Any]:
    """A model with its settings, as JSON that `model_of` takes."""
    kinds = {built_in: kind for kind, built_in in MODELS.items()}
    kind = kinds.get(type(model)) or plugins.reference_to(type(model))
    return {"model": kind, **model.model_dump(mode="json", by_alias=True)}
