# UNTESTED, as compose.yaml says. One image serves the coordinator and the workers, so their code is the same.
FROM python:3.11-slim

COPY pyproject.toml requirements.lock README.md /source/
COPY assets /source/assets
COPY rivertemp_pipeline /source/rivertemp_pipeline
RUN pip install --no-cache-dir --constraint /source/requirements.lock '/source[cluster]'

RUN useradd --create-home rivertemp
USER rivertemp
RUN mkdir -p /home/rivertemp/.local/state
ENV DAGSTER_DISABLE_TELEMETRY=1
WORKDIR /workspace
