"""Load the study that a release holds. It is data: it may name any file or code, and gets neither."""

from collections.abc import Collection, Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models.registry import MODELS
from rivertemp_pipeline.sources.registry import SOURCES


def outside_code(study: Mapping[str, Any]) -> set[str]:
    """The models, sources and tables of a resolved study that are not part of rivertemp."""
    models = {block["model"] for block in study["models"]} - MODELS.keys()
    kinds = {block["kind"] for block in _sources(study)} - SOURCES.keys()
    return models | kinds | set(study.get("tables", ()))


def load(study: Mapping[str, Any], allowed: Collection[str], empty_folder: Path) -> Study:
    """Only the outside code in `allowed` is imported. Unless some is, every path leads to `empty_folder`."""
    try:
        confined = {"import_code": False, "confined_to": empty_folder}
        loaded = Study.model_validate(_with_only(study, ()), context=confined)
        if outside_code(study).isdisjoint(allowed):
            return loaded
        return Study.model_validate(_with_only(study, allowed))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise RivertempError(f"the release's study cannot be loaded: {place}: {fault['msg']}") from None


def _with_only(study: Mapping[str, Any], allowed: Collection[str]) -> dict[str, Any]:
    """Built-in code stands in for the rest, so that the stages which only read its files can be planned."""
    refused, study = outside_code(study).difference(allowed), deepcopy(dict(study))
    for block in study["models"]:
        if block["model"] in refused:
            _replace(block, name=block["name"], model="persistence")
    for block in _sources(study):
        if block["kind"] in refused:
            _replace(block, label=block["label"], kind="file", path="absent")
    if "tables" in study:
        study["tables"] = [name for name in study["tables"] if name not in refused]
    study.pop("code_folder", None)
    return study


def _replace(block: dict[str, Any], **settings: str) -> None:
    block.clear()
    block.update(settings)


def _sources(study: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    return (block for station in study["stations"] for block in station["sources"])
