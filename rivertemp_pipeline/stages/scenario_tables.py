"""The scenarios over the record. A station where one is refused gets a row with the reason."""

from collections.abc import Mapping, Sequence

import pandas as pd

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.stage import Product
from rivertemp_pipeline.evaluation import scenarios as what_if
from rivertemp_pipeline.evaluation.scenarios import Scenario
from rivertemp_pipeline.evaluation.standards import Standard
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.models.air2stream.response import Response
from rivertemp_pipeline.stages.declare import table

Responses = Mapping[str, Response]


def _over_the_record(study: Study) -> bool:
    return any(scenario.over == "record" for scenario in study.scenarios)


@table(what_if.SCENARIOS, each_station=True, when=_over_the_record, checks=["answered"])
def scenario_figures(
    responses: Responses, station_scenarios: Sequence[Scenario], southern: bool, station: str
) -> Product:
    def figures(target: str, scenario: Scenario) -> pd.DataFrame:
        return what_if.figures(responses[target], scenario, southern)

    rows = what_if.each_case(what_if.SCENARIOS, station_scenarios, list(responses), figures)
    refused = rows.loc[rows["figure"].isna(), ["scenario", "note"]].drop_duplicates().to_numpy()
    return Product(rows, [Check("answered", False, f"{station}, {name}: {note}") for name, note in refused])


@table(what_if.SCENARIO_EXCEEDANCES, each_station=True, when=_over_the_record)
def scenario_exceedances(
    responses: Responses,
    station_scenarios: Sequence[Scenario],
    station_standards: Sequence[Standard],
    southern: bool,
) -> pd.DataFrame:
    standards = {t: own for t in responses if (own := [s for s in station_standards if s.variable == t])}

    def exceedances(target: str, scenario: Scenario) -> pd.DataFrame:
        return what_if.exceedances(responses[target], scenario, standards[target], southern)

    return what_if.each_case(what_if.SCENARIO_EXCEEDANCES, station_scenarios, list(standards), exceedances)
