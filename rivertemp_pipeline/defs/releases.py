"""A study's releases as an asset, the job that publishes one, and the check that audits the newest."""

import dagster as dg

from rivertemp_pipeline.defs.assets import asset_key, identifier
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.releases.auditing import audit
from rivertemp_pipeline.releases.freezing import freeze
from rivertemp_pipeline.releases.release import LakeRelease, tags
from rivertemp_pipeline.stages.stage import Workspace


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
        if config.tag is not None:
            try:
                freeze(workspace, config.tag, context.run.run_id)
            except RivertempError as error:
                raise dg.Failure(str(error), allow_retries=False) from None
        return dg.MaterializeResult(
            asset_key=key, metadata={"releases": ", ".join(tags(lake, study)) or "none"}
        )

    @dg.asset_check(asset=key, name="audit", description="The newest release's hashes and numbers hold.")
    def audited() -> dg.AssetCheckResult:
        try:
            found = [LakeRelease(lake, study, tag) for tag in tags(lake, study)]
            if not found:
                return dg.AssetCheckResult(passed=True, description="nothing is published yet")
            newest = max(found, key=lambda release: release.manifest.created)
            result = audit(newest)
        except RivertempError as error:
            return dg.AssetCheckResult(passed=False, description=str(error))
        problems = [finding.problem for finding in result.findings[:10]]
        description = "; ".join([f"{newest.tag} {result.summary}", *problems, *result.notes])
        return dg.AssetCheckResult(passed=not problems, description=description)

    job = dg.define_asset_job(
        identifier(workspace, "publish"),
        [published],
        description="Freeze a release under a tag, and audit it.",
    )
    return dg.Definitions(assets=[published], asset_checks=[audited], jobs=[job])
