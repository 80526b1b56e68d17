from typer.testing import CliRunner

from rivertemp_pipeline.cli import app
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.releases.release import LakeRelease
from tests.releases.conftest import original  # noqa: F401


def test_a_value_that_the_report_does_not_print_is_traced_with_a_word_of_that(original):  # noqa: F811
    release = LakeRelease(Lake(original / "lake"), "test", "v1")
    metrics = release.frame("test/tables/metrics.parquet")
    printed, unprinted = release.printed_numbers()[0][1], metrics.query("lead == 3")["mae_c"].iloc[0]
    for value, noted in ((printed, False), (f"{unprinted:.6f}", True)):
        command = ["audit", str(original / "study.yaml"), "v1", value, "--lake", str(original / "lake")]
        result = CliRunner().invoke(app, command)
        assert result.exit_code == 0, result.output
        assert ("report does not print" in result.stderr) == noted
