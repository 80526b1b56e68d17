"""All that one forecast was computed from, and how the lake keeps it under `<study>/used/`.

A build replaces the days and the fits, and `gc` frees them. It leaves these copies alone.
"""

import gzip
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from rivertemp_pipeline.config.plugins import CodeNotAllowed
from rivertemp_pipeline.config.study import PRETRAINED, Study, model_block, model_of
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting import blocks
from rivertemp_pipeline.forecasting.runner import Runner
from rivertemp_pipeline.forecasting.unfitted import LastReading, Unfitted
from rivertemp_pipeline.forecasting.weather import Foreseen
from rivertemp_pipeline.lake.record import to_json
from rivertemp_pipeline.lake.store import Lake, short_hash
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.models.protocol import Forecaster
from rivertemp_pipeline.settings import explained
from rivertemp_pipeline.sources.protocol import RawFile
from rivertemp_pipeline.stages.listings import last_listed
from rivertemp_pipeline.stages.workspace import Workspace

FORMAT = 1
RAW_COLUMNS = ["name", "path", "origin", "size"]


@dataclass(frozen=True)
class Basis:
    runner: Runner
    observed: pd.DataFrame  # calendar days
    issued: pd.Timestamp
    ahead: Foreseen | None
    outlook_files: Sequence[RawFile] = ()


@dataclass(frozen=True)
class Kept:
    basis: Basis
    raw: pd.DataFrame  # `source` and RAW_COLUMNS, of the records and the outlook
    traced: bool  # False if a source had changed since the days were made, so that `raw` may differ
    fit: Mapping[str, Any]  # what the lake's record said of the fit


def keep_basis(workspace: Workspace, basis: Basis, inputs: Mapping[str, str]) -> str:
    """Returns the path for `load_basis`. `inputs` are the hashes of the files that the forecast read."""
    lake, runner, ahead = workspace.lake, basis.runner, basis.ahead
    folder = f"{workspace.study.name}/{blocks.STAGE}"
    own = f"{folder}/stations/{runner.station}"
    listings, traced = _listings(workspace, runner.station, inputs)
    document = {
        "format": FORMAT,
        "runner": {name: getattr(runner, name) for name in ("station", "site", "scheme", "validation_start")},
        "model": model_block(runner.model),
        "fit": _keep_fit(lake, folder, runner, inputs),
        "issued": basis.issued,
        "observed": blocks.store(lake, own, _by_number(basis.observed)),
        "ahead": ahead and [blocks.as_json(_by_number(days)) for days in (ahead.days, *ahead.errors)],
        "outlook": ahead and {"air_bias_c": ahead.air_bias_c, "air_error_c": ahead.air_error_c},
        "raw": {
            label: blocks.store(lake, own, _as_rows(lake, files))
            for label, files in (listings | {"the outlook": basis.outlook_files}).items()
        },
        "traced": traced,
    }
    data = gzip.compress(to_json(document), mtime=0)
    return blocks.put_once(lake, f"{own}/{short_hash(data)}.json.gz", data, runner.station)


def load_basis(workspace: Workspace, path: str) -> Kept:
    lake = workspace.lake
    kept = json.loads(gzip.decompress(lake.read(path)))
    if kept["format"] > FORMAT:
        raise RivertempError(
            f"{path} has format {kept['format']}, and this rivertemp reads up to {FORMAT}: upgrade"
        )
    own, fit, ahead = kept["runner"], kept["fit"], None
    runner: Runner = Unfitted.at(own["station"], own["site"], own["scheme"])
    if not fit and kept["model"]["model"] != PRETRAINED:
        runner = LastReading.at(own["station"], pd.Timestamp(own["validation_start"]))
    elif fit:
        model = _model(workspace.study, kept["model"])
        weights = stored.from_bytes(lake.read(fit["copy"]))
        runner = Runner(
            own["station"], own["site"], own["scheme"], model, weights, pd.Timestamp(own["validation_start"])
        )
    if kept["ahead"]:
        days, *errors = (_by_date(blocks.from_json(each)) for each in kept["ahead"])
        sizes = {name: {int(lead): c for lead, c in each.items()} for name, each in kept["outlook"].items()}
        ahead = Foreseen(days, errors, sizes["air_bias_c"], sizes["air_error_c"])
    basis = Basis(runner, _by_date(blocks.load(lake, kept["observed"])), pd.Timestamp(kept["issued"]), ahead)
    raw = [blocks.load(lake, each).assign(source=label) for label, each in kept["raw"].items()]
    rows = pd.concat(raw, ignore_index=True)
    return Kept(basis, rows[["source", *RAW_COLUMNS]], kept["traced"], fit or {})


def _keep_fit(lake: Lake, folder: str, runner: Runner, inputs: Mapping[str, str]) -> dict[str, Any] | None:
    """One copy serves every day, and every station of a pool. A model may have needed no fit."""
    path = next((path for path in inputs if path.endswith(".safetensors")), None)
    if path is None:
        return None
    digest = inputs[path]
    copy = f"{folder}/fits/{digest[:20]}.safetensors"
    if lake.lost([copy]):
        blocks.put_once(lake, copy, stored.to_bytes(runner.fit))
    return {"path": path, "sha256": digest, "copy": copy}


def _listings(
    workspace: Workspace, station: str, inputs: Mapping[str, str]
) -> tuple[dict[str, Sequence[RawFile]], bool]:
    """The raw files beneath the daily table, by source, and whether no step has changed since it ran."""
    lake, daily = workspace.lake, workspace.path("daily", station)
    steps = {daily: inputs[daily]}
    traced = True
    for _ in ("readings", "listings"):
        records = list(map(lake.require, steps))
        traced &= all(record.sha256 == steps[record.path] for record in records)
        steps = {path: digest for record in records for path, digest in record.inputs.items()}
    traced &= all((record := lake.record(path)) and record.sha256 == digest for path, digest in steps.items())
    return {
        path.rpartition("/")[2].removesuffix(".parquet"): last_listed(lake, path) for path in steps
    }, traced


def _model(study: Study, block: Mapping[str, Any]) -> Forecaster:
    """The lake is data, so it may name code of the user's own only if the study does too."""
    settings = dict(block)
    kind = settings.pop("model")
    with explained(f"the model {kind} that made the forecast"):
        for model in study.models.values():
            if model_block(model)["model"] == kind:
                return model.model_validate({k: v for k, v in settings.items() if k in model_block(model)})
        try:
            return model_of(block, {}, {"import_code": False})[1]
        except CodeNotAllowed:
            raise RivertempError(
                f"the forecast was made by {kind}; list it under the study's `models` again"
            ) from None


def _as_rows(lake: Lake, files: Sequence[RawFile]) -> pd.DataFrame:
    """The size finds a file's bytes again in a later version that grew from it."""
    sizes = (record.size if (record := lake.record(file.path)) else 0 for file in files)
    rows = [asdict(file) | {"size": size} for file, size in zip(files, sizes, strict=True)]
    return pd.DataFrame(rows, columns=RAW_COLUMNS)


def _by_number(days: pd.DataFrame) -> pd.DataFrame:
    return days.set_axis(days.index.to_numpy("datetime64[D]").astype(int))


def _by_date(days: pd.DataFrame) -> pd.DataFrame:
    dates = pd.DatetimeIndex(days.index.to_numpy("datetime64[D]"), name="date").as_unit("us")
    return days.set_axis(dates).astype(float)
