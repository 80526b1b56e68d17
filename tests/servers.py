"""Processes that tests start: servers on free loopback ports, and commands that are stopped by their id."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from glob import glob
from importlib.util import find_spec
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent
PASSWORD = "not-for-logs"


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


def wait_for(condition, process=None, log=None, pause_s=0.1):
    deadline = time.monotonic() + 400
    while not (found := condition()):
        alive = process is None or process.poll() is None
        assert alive and time.monotonic() < deadline, log.read_text()[-5000:] if log else "gave up waiting"
        time.sleep(pause_s)
    return found


@contextmanager
def started(command, log, stop=signal.SIGKILL, **options):
    """A process in a group of its own, of which nothing is left afterwards."""
    with log.open("a") as file:
        process = subprocess.Popen(
            list(map(str, command)), stdout=file, stderr=file, start_new_session=True, **options
        )
    try:
        yield process
    finally:
        process.send_signal(stop)
        with suppress(subprocess.TimeoutExpired):
            process.wait(60)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def running_ui(studies, lake, log, port=None):
    command = [BIN / "rivertemp", "ui", *studies, "--lake", lake, "--port", port or free_port(), "--verbose"]
    return started(command, log, signal.SIGINT, cwd=log.parent)


def _programs():
    folders = [*glob("/usr/lib/postgresql/*/bin"), Path(__file__).parents[1] / "build/s3/bin"]  # noqa: PTH207
    path = os.pathsep.join(map(str, [*folders, os.environ["PATH"]]))
    names = ("redis-server", "initdb", "postgres", "pg_isready", "moto_server")
    found = {name: shutil.which(name, path=path) for name in names}
    missing = [name for name in names if not found[name]]
    missing += [name for name in ("celery", "dagster_postgres", "s3fs") if not find_spec(name)]
    if missing:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
            f"needs {', '.join(missing)}: run .ci/services, and pip install '.[cluster]'"
        )
    return found


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def cluster_servers(folder):
    """Redis, PostgreSQL and an S3 server; yields the environment that names them."""
    programs, log = _programs(), folder / "servers.log"
    redis, postgres, s3 = (free_port() for _ in range(3))
    with ExitStack() as stack:
        data = stack.enter_context(tempfile.TemporaryDirectory(prefix="rivertemp-postgres-"))
        owner = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to run as root
        if owner:
            shutil.chown(data, **owner)
        create = [programs["initdb"], "-D", data, "-U", "rivertemp", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(create, check=True, capture_output=True, cwd=data, **owner)
        commands = {
            redis: ["redis-server", "--bind", "127.0.0.1", "--save", "", "--requirepass", PASSWORD, "--port"],
            s3: ["moto_server", "-H", "127.0.0.1", "-p"],
            postgres: ["postgres", "-D", data, "-h", "127.0.0.1", "-k", "", "-F", "-p"],
        }
        for port, (name, *arguments) in commands.items():
            options = {"cwd": data, "stop": signal.SIGQUIT, **owner} if port == postgres else {"cwd": folder}
            server = stack.enter_context(started([programs[name], *arguments, port], log, **options))
            wait_for(lambda port=port: _listens(port), server, log)
        ready = [programs["pg_isready"], "-q", "-h", "127.0.0.1", "-p", str(postgres)]
        wait_for(lambda: subprocess.run(ready, check=False).returncode == 0, server, log)
        yield {
            "RIVERTEMP_BROKER_URL": f"redis://:{PASSWORD}@127.0.0.1:{redis}/0",
            "RIVERTEMP_POSTGRES_URL": f"postgresql+psycopg2://rivertemp:{PASSWORD}@127.0.0.1:{postgres}/postgres",
            "RIVERTEMP_LAKE": "s3://rivers/lake",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{s3}",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }


def celery_worker(folder):
    """A worker with one process, in a folder of its own, where its log is too."""
    folder.mkdir()
    command = [
        "-A",
        "rivertemp_pipeline.defs.worker",
        "worker",
        "-c",
        1,
        "-l",
        "info",
        "-n",
        f"{folder.name}@localhost",
    ]
    environment = {**os.environ, "XDG_STATE_HOME": str(folder), "RIVERTEMP_LEASE_S": "12"}
    environment.pop("RIVERTEMP_POSTGRES_URL")
    return started([BIN / "celery", *command], folder / "log", cwd=folder, env=environment)
