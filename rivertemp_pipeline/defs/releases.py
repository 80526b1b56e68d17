"""A study's releases in the UI: their asset, the job that publishes one, and the job that audits one."""

import dagster as dg
from pydantic import Field

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.defs import steps
from rivertemp_pipeline.defs.assets import PUBLISHING
from rivertemp_pipeline.defs.checks import Finding, report_findings
from rivertemp_pipeline.defs.keys import asset_key, identifier
from rivertemp_pipeline.defs.resources import LakeResource
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.releases.auditing import audit_releases
from rivertemp_pipeline.releases.freezing import freeze
from rivertemp_pipeline.releases.release import LakeRelease


class PublishConfig(dg.Config):
    tag: str = Field(description="The release's name, such as v1. A release never changes.")


def publish_job(study: Study) -> dg.JobDefinition:
    key = asset_key(study, "releases")

    @dg.op(name=identifier(study, "releases"), out=dg.Out(dg.Nothing))
    def publish(context: dg.OpExecutionContext, config: PublishConfig, rivertemp_lake: LakeResource) -> None:
        with steps.step(context, study, rivertemp_lake) as reporter:
            lake = reporter.workspace.lake
            freeze(reporter.workspace, config.tag, context.run.run_id)
            steps.report_state(reporter)
            release = LakeRelease(lake, study.name, config.tag)
            reporter.materialize((key, None), release.hash, {}, {"tag": config.tag})
            finding = Finding(None, Check("audit", *audit_releases(lake, study.name)), is_error=True)
            report_findings(reporter, {dg.AssetCheckKey(key, "audit"): [finding]})
            if not finding.check.passed:
                raise RivertempError(finding.check.message)

    return steps.job_of(
        publish,
        identifier(study, "publish"),
        "Audit the report and all beneath it, and freeze them under a tag.",
    )


def release_definitions(study: Study) -> dg.Definitions:
    key = asset_key(study, "releases")
    spec = dg.AssetSpec(
        key,
        deps=[asset_key(study, "report")],
        description=f"Frozen copies of the report and all beneath it. The job {identifier(study, 'publish')} "
        f"makes one, and {identifier(study, 'audit')} verifies one or traces any of its numbers.",
        group_name=identifier(study, PUBLISHING),
    )

    @dg.asset_check(
        asset=key, name="audit", description="The newest release's numbers hold, and every release's hashes."
    )
    def audited(rivertemp_lake: LakeResource) -> dg.AssetCheckResult:
        passed, description = audit_releases(rivertemp_lake.open(), study.name)
        return dg.AssetCheckResult(passed=passed, description=description)

    return dg.Definitions(assets=[spec], asset_checks=[audited], jobs=[publish_job(study)])
