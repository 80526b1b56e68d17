"""`rivertemp logger`: the Arduino logger's status, clock, interval and log."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.logger import health
from rivertemp_pipeline.logger import pull as pulling
from rivertemp_pipeline.logger.link import Link, connect
from rivertemp_pipeline.logger.protocol import TIME_FORMAT

app = typer.Typer(help="Set up the Arduino logger, show its status and pull its log.", no_args_is_help=True)

Port = Annotated[
    str | None,
    typer.Option(help="The serial port, such as /dev/ttyUSB0 or COM3; by default the only USB one."),
]
StudyFile = Annotated[Path | None, typer.Argument(help="The study file that names the station's inbox.")]
Station = Annotated[str | None, typer.Option(help="The logger's station, if several have an inbox.")]
Inbox = Annotated[
    Path | None, typer.Option(file_okay=False, help="A folder to use instead of a study's inbox.")
]
NewLogger = Annotated[
    bool, typer.Option("--new-logger", help="Confirm that this logger has been moved to this station.")
]
Trust = Annotated[
    pulling.Trust | None,
    typer.Option(help="Which clock to trust, if the logger's is not set or is far from the computer's."),
]


def _say(message: str) -> None:
    typer.echo(message, err=True)


def _inboxes(study_file: Path | None, station: str | None, inbox: Path | None) -> tuple[Path, list[Path]]:
    """The inbox to pull into, and the study's other ones."""
    if inbox and not (study_file or station):
        return inbox, []
    if inbox or not study_file:
        raise RivertempError("say where the log goes: either a study file with --station, or --inbox DIR")

    from rivertemp_pipeline.config.study_file import load_study
    from rivertemp_pipeline.sources.inbox import InboxSource

    study = load_study(study_file)
    study.known([station] if station else [])
    found = [
        (listed.station, source.folder(listed.site))
        for listed in study.stations
        for source in listed.sources
        if isinstance(source, InboxSource)
    ]
    chosen = {name: path for name, path in reversed(found) if station in (None, name)}
    if not chosen:
        raise RivertempError(
            f"{study_file}: {f'{station} has no' if station else 'no station has an'} inbox; add "
            f"`{{kind: inbox, path: inbox/{station or 'STATION'}}}` to the station's sources"
        )
    if len(chosen) > 1:
        raise RivertempError(f"{study_file}: choose a station with --station: {', '.join(sorted(chosen))}")
    [target] = chosen.values()
    return target, [path for _, path in found if path != target]


@app.command()
def status(port: Port = None) -> None:
    """Show the clock, supply and memory, and read each probe now."""
    with connect(port) as link:
        readings, now = link.read_probes(), link.status()
    days = health.days_of_memory(now, readings)
    rows = [
        ("logger", now.logger),
        (
            "clock",
            f"{now.time:{TIME_FORMAT}}, {health.describe_drift(now) if now.clock == 'ok' else now.clock}",
        ),
        ("clock set", f"{now.clock_set:{TIME_FORMAT}}" if now.clock_set else "never"),
        ("interval", f"{now.interval_s} s"),
        ("supply", f"{now.supply_v:.2f} V"),
        ("memory", f"{now.memory}, {len(now.kept):,} of {now.capacity:,} records, log {now.log}"),
        ("keeps", f"the last {days:,.0f} days"),
        *(("probe", f"{r.probe or 'none'}  {r.fault or f'{r.water_temp_c:.4f} °C'}") for r in readings),
    ]
    for name, value in rows:
        typer.echo(f"{name:<10} {value}")
    for problem in health.problems(now, readings):
        _say(f"warning: {problem}")


@app.command()
def set_clock(
    port: Port = None,
    force: Annotated[
        bool, typer.Option("--force", help="Trust this computer's clock over the logger's.")
    ] = False,
) -> None:
    """Set the logger's clock to this computer's time, in UTC. The log records the step."""
    with connect(port) as link:
        before = health.set_clock(link, force=force)
        was = health.describe_drift(before) if before.clock == "ok" else "not set"
        _say(f"set the clock to {link.now():{TIME_FORMAT}} (UTC); it was {was}")


@app.command()
def set_interval(
    seconds: Annotated[
        int, typer.Argument(min=60, max=86_400, help="Seconds between samples; it must divide a day evenly.")
    ],
    port: Port = None,
) -> None:
    """Set the time between samples."""
    with connect(port) as link:
        link.set_interval(seconds)
        readings, now = link.read_probes(), link.status()
    days = health.days_of_memory(now, readings)
    _say(f"the logger samples every {now.interval_s} s, and its memory keeps the last {days:,.0f} days")


@app.command()
def pull(
    study: StudyFile = None,
    station: Station = None,
    inbox: Inbox = None,
    port: Port = None,
    new_logger: NewLogger = False,
    trust: Trust = None,
) -> None:
    """Copy the logger's new readings to the station's inbox. Nothing is erased from the logger."""
    target, others = _inboxes(study, station, inbox)
    with connect(port) as link:
        if not pulling.pull(link, target, _say, other_inboxes=others, new_logger=new_logger, trust=trust):
            _say(f"the logger has no new readings for {target}")


@app.command()
def watch(
    study: StudyFile = None,
    station: Station = None,
    inbox: Inbox = None,
    port: Port = None,
    new_logger: NewLogger = False,
    trust: Trust = None,
    every: Annotated[int, typer.Option(min=1, max=604_800, help="Seconds between pulls.")] = 3600,
) -> None:
    """Pull at regular intervals from a logger that stays plugged in, until Ctrl-C."""
    target, others = _inboxes(study, station, inbox)

    def pull_once(link: Link) -> None:
        nonlocal new_logger
        if pulling.pull(link, target, _say, other_inboxes=others, new_logger=new_logger, trust=trust):
            new_logger = False  # the confirmation does not cover whatever is plugged in next

    with suppress(KeyboardInterrupt):
        pulling.watch(port, pull_once, every, _say)
