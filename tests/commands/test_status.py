from datetime import UTC, datetime

import pytest

from rivertemp_pipeline.errors import AllowanceError
from rivertemp_pipeline.sources.inbox import InboxSource
from tests.projects import Project, inbox


@pytest.mark.parametrize(
    ("error", "state"),
    [(AllowanceError("until noon", datetime.now(UTC)), "waiting"), (KeyError("x"), "failed")],
)
def test_a_wait_is_no_failure_and_only_a_fault_in_code_has_a_traceback(tmp_path, monkeypatch, error, state):
    def collect(*_):
        raise error

    project = Project(tmp_path)
    monkeypatch.setattr(InboxSource, "collect", collect)
    with pytest.raises(type(error)):
        project.build(inbox())
    assert f"Stations: 1 {state}" in project.run("status", project.study).stderr
    assert ("Traceback" in project.run("status", project.study, "--station", "a").stderr) == (
        state == "failed"
    )
