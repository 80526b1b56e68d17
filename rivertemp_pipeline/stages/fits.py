"""Fits: one asset per model and scheme, and one file per origin and task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from inspect import getdoc
from itertools import zip_longest
from typing import Any

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.stage import Product, Stage, Target
from rivertemp_pipeline.engine.workers import Workers
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import sha256, to_json
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.models.protocol import Fit, Forecaster, StationDays, Task
from rivertemp_pipeline.models.recurrent import gpu
from rivertemp_pipeline.schemas import DISCHARGE
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.origins import origins
from rivertemp_pipeline.stages.windows import history, usable_origins, windows_path
from rivertemp_pipeline.stages.workspace import Workspace

# Stations with another origin lend their days to a pool until it has this many. Without a limit, a study
# in which each station has its own origin would take time in the square of its size.
SMALLEST_POOL = 12
STACKS_AT_ONCE = 2  # one keeps the GPU busy while the CPU starts or scores the other


@dataclass(frozen=True)
class Member:
    """A station's part in a fit."""

    station: str
    windows: str
    site: Mapping[str, Any]


@dataclass(frozen=True)
class StackedTasks:
    """Tasks that a GPU trains at once, when the first is asked for: all, whichever of them are stale."""

    lake: Lake
    model: Forecaster
    tasks: Sequence[Task]
    histories: partial[list[StationDays]]

    @cached_property
    def fits(self) -> list[Fit] | RivertempError:
        """Or why there are none: the card failed, disagreed with the CPU, or took the process down."""
        job = partial(self.model.fit_stack, self.tasks, self.histories()[0])
        # A process holds some of the card's memory until it ends, so each stack has one of its own.
        with self.lake.slot("stacks", STACKS_AT_ONCE), Workers(1) as worker:
            try:
                return next(worker.run_apart([job]))
            except RivertempError as error:
                return error


def stages(study: Study) -> list[Stage]:
    return [
        Stage(
            name=stage_name(name, scheme),
            kind=Kind.FIT,
            description=f"{getdoc(model) or name}\n\nScheme: {scheme}.",
            plan=partial(_plan, name, scheme),
            scope="pool" if model.scope == "study" else "station",
            deps=[f"windows/{scheme}", "readiness"],
            uses=[type(model)],
            trains=True,
            can_batch=_has_gpu,
        )
        for name, model in study.models.items()
        for scheme in study.schemes
    ]


def stage_name(model: str, scheme: str) -> str:
    return f"fits/{model}/{scheme}"


def _has_gpu() -> bool:
    return gpu.present()


def fit_paths(workspace: Workspace, name: str, scheme: str, station: str, origin: pd.Timestamp) -> list[str]:
    """The files that forecast a station from an origin, one for each of the model's tasks."""
    model = workspace.study.models[name]
    folder = ["fits", name, scheme, *([station] if model.scope == "station" else []), f"{origin:%Y-%m-%d}"]
    names = ["_".join(f"{key}-{value}" for key, value in task.items()) or "fit" for task in model.tasks()]
    return [workspace.path(*folder, name, suffix=".safetensors") for name in names]


def fit_origins(workspace: Workspace, model: Forecaster, scheme: str, station: str) -> list[pd.Timestamp]:
    return [] if model.sits_out(scheme, station) else usable_origins(workspace, scheme, station)


def site_of(workspace: Workspace, model: Forecaster, station: str) -> dict[str, Any]:
    return workspace.study.by_station[station].site_for(model.site_keys, workspace.study.target)


def _plan(name: str, scheme: str, workspace: Workspace, at: str | Sequence[str]) -> list[Target]:
    model = workspace.study.models[name]
    stations = [at] if isinstance(at, str) else _with_last_good(workspace, name, at)
    usable = {station: fit_origins(workspace, model, scheme, station) for station in stations}
    targets = []
    for origin in sorted({origin for days in usable.values() for origin in days}):
        members = [
            Member(station, windows_path(workspace, scheme, station, cut), site_of(workspace, model, station))
            for station, cut in _pool(usable, origin).items()
        ]
        settings = {
            # A task names its own point of the grid, so a wider grid trains only the new points.
            "model": model.model_dump(mode="json", exclude={"grid"}),
            "origin": f"{origin:%Y-%m-%d}",
            "target": workspace.study.target,
            "sites": {member.station: member.site for member in members},
        }
        histories = partial(_histories, workspace.lake, model, scheme, members, origin)
        inputs = [member.windows for member in members]
        paths = fit_paths(workspace, name, scheme, stations[0], origin)
        for task, path, on_gpu in zip_longest(
            model.tasks(), paths, _stacked(workspace.lake, model, histories)
        ):
            make = partial(_fit, model, task, histories)
            targets.append(Target(path, make, inputs, {**settings, "task": task}, batched=on_gpu))
    return targets


def _with_last_good(workspace: Workspace, name: str, ready: Sequence[str]) -> list[str]:
    """The stations that are ready, and those of the study that are behind but have their last good days.

    A station whose file is missing thus keeps its place in a pool, and the others' forecasts do not move.
    """
    behind = set(workspace.stations) - set(ready)
    return sorted([*ready, *(station for station in behind if _has_good_days(workspace, name, station))])


def _has_good_days(workspace: Workspace, name: str, station: str) -> bool:
    """Whether the station's windows are whole, of this target, and those that the model last accepted."""
    lake, study = workspace.lake, workspace.study
    accepted = lake.record(workspace.path("readiness", station))
    if not (
        accepted and name in accepted.settings["models"] and lake.record(workspace.path("origins", station))
    ):
        return False
    every = origins(workspace, station).every
    records = (lake.record(windows_path(workspace, s, station, day)) for s in study.schemes for day in every)
    return all(
        record is not None
        and record.sha256 == accepted.inputs.get(record.path)
        and record.settings["target"] == study.target
        and lake.intact(record)
        for record in records
    )


def _pool(usable: Mapping[str, Sequence[pd.Timestamp]], origin: pd.Timestamp) -> dict[str, pd.Timestamp]:
    """The stations in the fit at an origin, each with the origin of the file that its days come from."""
    pool = {station: origin for station, days in usable.items() if origin in days}
    for station, days in usable.items():
        if days and station not in pool and len(pool) < SMALLEST_POOL:
            pool[station] = max((day for day in days if day < origin), default=days[0])
    return dict(sorted(pool.items()))


def _stacked(lake: Lake, model: Forecaster, histories: partial[list[StationDays]]) -> list[partial[Product]]:
    """How a GPU makes each of the model's first tasks."""
    stacks = [StackedTasks(lake, model, tasks, histories) for tasks in model.stacks()]
    return [partial(_from_stack, stack, place) for stack in stacks for place in range(len(stack.tasks))]


def _histories(
    lake: Lake, model: Forecaster, scheme: str, members: Sequence[Member], origin: pd.Timestamp
) -> list[StationDays]:
    histories = [
        StationDays(m.station, windows.before(history(lake, m.windows), origin), m.site) for m in members
    ]
    # Cut at this origin, a lending station may have too little left.
    needed = [*model.requires, DISCHARGE] if scheme == "with_discharge" else model.requires
    return [h for h in histories if not any(windows.why_unusable(h.days, name) for name in needed)]


def _fit(model: Forecaster, task: Task, histories: partial[list[StationDays]]) -> Product:
    return _product(model.fit(task, histories()))


def _from_stack(stack: StackedTasks, place: int) -> Product:
    if isinstance(stack.fits, RivertempError):
        # If the fault lies in the data or the settings, the CPU meets it too, and raises it.
        notice = (
            f"training on the GPU failed ({stack.fits}), so the CPU took over, one fit at a time; "
            "set CUDA_VISIBLE_DEVICES=-1 to train on all its cores"
        )
        return _product(stack.model.fit(stack.tasks[place], stack.histories()), notice=notice)
    # The rounding depends on the card and on the rest of the stack, so an audit must know of both.
    fit, mates = stack.fits[place], sha256(to_json(stack.tasks))[:8]
    return _product(fit, device=f"{fit.notes['device']}, in stack {mates} of {len(stack.tasks)} fits")


def _product(fit: Fit, **facts: str) -> Product:
    data = stored.to_bytes(fit)  # first, since it refuses what is not a Fit
    near = fit.notes.get("neighbours")  # the plan of its predictions reads them
    reads = {"neighbours": near} if near else {}
    return Product(data, facts={"trained": bool(fit.arrays), **reads, **facts})
