"""A study's releases in the UI: their asset, the job that publishes one, and the job that audits one."""

import dagster as dg
from pydantic import Field

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.defs import display, steps
from rivertemp_pipeline.defs.assets import PUBLISHING
from rivertemp_pipeline.defs.checks import Finding, report_findings
from rivertemp_pipeline.defs.keys import asset_key, identifier
from rivertemp_pipeline.defs.resources import LakeResource
from rivertemp_pipeline.engine.workers import cores
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.releases.auditing import audit, audit_releases, check_hashes
from rivertemp_pipeline.releases.freezing import freeze
from rivertemp_pipeline.releases.release import LakeRelease, tags
from rivertemp_pipeline.releases.summary import summarize
from rivertemp_pipeline.releases.tracing import explain
from rivertemp_pipeline.releases.verdict import Status


class PublishConfig(dg.Config):
    tag: str = Field(description="The release's name, such as v1. A release never changes.")


class AuditConfig(dg.Config):
    tag: str | None = Field(None, description="The release to audit. By default, the newest.")
    number: str | None = Field(
        None, description="A number to trace: its id, or its value as the report prints it."
    )
    recompute: bool = Field(
        False, description="Compute everything again from the raw files, including the training."
    )


def publish_job(study: Study) -> dg.JobDefinition:
    key = asset_key(study, "releases")

    @dg.op(name=identifier(study, "releases"), out=dg.Out(dg.Nothing))
    def publish(context: dg.OpExecutionContext, config: PublishConfig, rivertemp_lake: LakeResource) -> None:
        with steps.step(context, study, rivertemp_lake) as reporter:
            lake = reporter.workspace.lake
            freeze(reporter.workspace, config.tag, context.run.run_id, cores())
            steps.report_state(reporter)
            summary = summarize(LakeRelease(lake, study.name, config.tag))
            shown = {
                "tag": summary.tag,
                "hash": summary.hash,
                "headline": dg.MetadataValue.md(summary.markdown),
                "report": dg.MetadataValue.path(summary.report),
                "to trace a number": f"Launch the job {identifier(study, 'audit')} with its id as `number`.",
                "files": summary.files,
                "warnings": summary.warnings,
                "all releases": tags(lake, study.name),
            }
            reporter.materialize((key, None), summary.hash, {}, shown)
            intact, text = check_hashes(lake, study.name)
            text = f"{config.tag} is published, and passed its audit; {text}"
            report_findings(
                reporter,
                {dg.AssetCheckKey(key, "audit"): [Finding(None, Check("audit", intact, text), True)]},
            )
            if not intact:
                raise RivertempError(text)

    about = "Audit the report and every file that it depends on, and store them as a release with a tag."
    return steps.job_of(publish, identifier(study, "publish"), about)


def audit_job(study: Study) -> dg.JobDefinition:
    @dg.op(name=identifier(study, "audit_release"), out=dg.Out(dg.Nothing))
    def audit_release(
        context: dg.OpExecutionContext, config: AuditConfig, rivertemp_lake: LakeResource
    ) -> None:
        with steps.step(context, study, rivertemp_lake) as reporter:
            lake = reporter.workspace.lake
            found = [
                LakeRelease(lake, study.name, tag)
                for tag in ([config.tag] if config.tag else tags(lake, study.name))
            ]
            if not found:
                raise RivertempError(
                    f"nothing is published yet; launch the job {identifier(study, 'publish')}"
                )
            release = max(found, key=lambda each: each.manifest.created)
            verdict = None if config.number else audit(release, config.recompute, cores(), own_study=study)
            text = verdict.text if verdict else explain(release, str(config.number))
            label = "verdict" if verdict else str(config.number)
            shown = {"tag": dg.MetadataValue.text(release.tag), label: display.verbatim(text)}
            context.log_event(dg.AssetObservation(asset_key(study, "releases"), metadata=shown))
            context.log.info(text)
            if verdict and verdict.status != Status.PASSED:
                raise RivertempError(f"{release.tag}: {verdict.summary}")

    about = "Verify a release. With a `number`, trace that number to its models, days and raw files instead."
    return steps.job_of(audit_release, identifier(study, "audit"), about)


def release_definitions(study: Study) -> dg.Definitions:
    key = asset_key(study, "releases")
    spec = dg.AssetSpec(
        key,
        deps=[asset_key(study, "report")],
        description="Read-only copies of the report and every file that it depends on. "
        f"The job {identifier(study, 'publish')} makes a release. "
        f"The job {identifier(study, 'audit')} verifies a release, or traces one of its numbers.",
        group_name=identifier(study, PUBLISHING),
    )

    @dg.asset_check(
        asset=key,
        name="audit",
        description="The newest release's numbers can be verified, and no file of any release has changed.",
    )
    def audited(rivertemp_lake: LakeResource) -> dg.AssetCheckResult:
        passed, description = audit_releases(rivertemp_lake.open(), study.name, study, cores())
        return dg.AssetCheckResult(passed=passed, description=description)

    return dg.Definitions(assets=[spec], asset_checks=[audited], jobs=[publish_job(study), audit_job(study)])
