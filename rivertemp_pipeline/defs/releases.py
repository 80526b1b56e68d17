"""A study's releases as an asset, the job that publishes one, and the check that audits them."""

import dagster as dg

from rivertemp_pipeline.defs.assets import asset_key, identifier
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.releases.auditing import audit_releases
from rivertemp_pipeline.releases.freezing import freeze
from rivertemp_pipeline.releases.release import tags
from rivertemp_pipeline.stages.workspace import Workspace


class Publication(dg.Config):
    tag: str | None = None


def releases(workspace: Workspace) -> dg.Definitions:
    lake, study, key = workspace.lake, workspace.study.name, asset_key(workspace, "releases")
    spec = dg.AssetSpec(
        key,
        deps=[asset_key(workspace, "report")],
        description="Frozen copies of the report and all beneath it. To publish one, give a `tag`.",
        group_name=identifier(workspace, "report"),
    )

    @dg.multi_asset(name=identifier(workspace, "releases"), specs=[spec])
    def published(context: dg.AssetExecutionContext, config: Publication) -> dg.MaterializeResult[None]:
        warnings: list[str] = []
        if config.tag is not None:
            try:
                warnings = freeze(workspace, config.tag, context.run.run_id).warnings
            except RivertempError as error:
                raise dg.Failure(str(error), allow_retries=False) from None
        elif context.job_name == identifier(workspace, "publish"):
            raise dg.Failure("give the release a `tag` in the run's config", allow_retries=False)
        names = ", ".join(tags(lake, study)) or "none"
        return dg.MaterializeResult(asset_key=key, metadata={"releases": names, "warnings": warnings})

    @dg.asset_check(
        asset=key, name="audit", description="The newest release's numbers hold, and every release's hashes."
    )
    def audited() -> dg.AssetCheckResult:
        passed, description = audit_releases(lake, study)
        return dg.AssetCheckResult(passed=passed, description=description)

    job = dg.define_asset_job(
        identifier(workspace, "publish"),
        [published],
        description="Freeze a release under a tag, and audit it.",
    )
    return dg.Definitions(assets=[published], asset_checks=[audited], jobs=[job])
