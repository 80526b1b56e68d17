"""Tick a study's inbox sensor and run what it asks for, as the daemon would."""

import dagster as dg

from rivertemp_pipeline.defs.definitions import definitions
from rivertemp_pipeline.defs.instance import open_instance
from rivertemp_pipeline.defs.keys import identifier
from rivertemp_pipeline.locations import open_study


class Daemon:
    def __init__(self, study, lake):
        self.workspace = open_study(study, lake)
        self.defs, self.instance = definitions([self.workspace]), open_instance(self.workspace.lake)
        self.cursor = None

    def evaluate(self, name="inbox_sensor"):
        context = dg.build_sensor_context(
            instance=self.instance, definitions=self.defs, cursor=self.cursor, resources=self.defs.resources
        )
        sensor = self.defs.resolve_sensor_def(identifier(self.workspace.study, name))
        evaluation = sensor.evaluate_tick(context)
        self.cursor = evaluation.cursor
        return evaluation

    def tick(self):
        return [
            self.defs.resolve_job_def(identifier(self.workspace.study, "inbox")).execute_in_process(
                instance=self.instance,
                tags=request.tags,
                raise_on_error=False,
            )
            for request in self.evaluate().run_requests
        ]


def tick(study, lake):
    """The results of the runs of one tick."""
    return Daemon(study, lake).tick()
