"""What can be told of the compose file without a container engine."""

import re
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
SERVICES = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]


def test_no_two_services_build_one_tag():
    tags = [service.get("image", name) for name, service in SERVICES.items() if "build" in service]
    assert len(set(tags)) == len(tags) == 2


def test_every_variable_that_the_code_reads_reaches_the_coordinator():
    code = "".join(path.read_text() for path in (ROOT / "rivertemp_pipeline").rglob("*.py"))
    read = set(re.findall(r'"(RIVERTEMP_[A-Z_]+|API_USGS_PAT|OPEN_METEO_API_KEY)"', code))
    assert len(read) > 10 and read <= set(SERVICES["ui"]["environment"])


def test_a_worker_gets_the_lease_and_no_key_of_a_service():
    passed = set(SERVICES["worker"]["environment"])
    assert "RIVERTEMP_LEASE_S" in passed
    assert not passed & {"API_USGS_PAT", "OPEN_METEO_API_KEY", "KAGGLE_API_TOKEN"}


def test_the_image_takes_torch_for_the_cpu_before_anything_can_ask_for_it():
    dockerfile = (ROOT / "deploy/Dockerfile").read_text()
    first = re.search(r"pip install.*", dockerfile)[0]
    assert first.endswith("requirements.lock torch") and "$TORCH_CPU_INDEX" in first
