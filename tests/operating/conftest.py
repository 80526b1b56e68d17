import pytest

from rivertemp_pipeline.forecasting import webhook
from tests.fakes.webhook import SECRET, Webhook


@pytest.fixture
def hook(monkeypatch):
    fake = Webhook()
    monkeypatch.setenv(webhook.VARIABLE, f"{fake.url}/{SECRET}")
    yield fake
    fake.close()
