# UNTESTED, as compose.yaml says. It serves the coordinator and the workers, so their code is the same.
FROM python:3.11-slim

# No container is given a GPU, and PyPI's torch would bring gigabytes of CUDA libraries that the lock lacks.
ARG TORCH_CPU_INDEX=https://download.pytorch.org/whl/cpu
COPY requirements.lock /source/
RUN pip install --no-cache-dir --no-deps --index-url "$TORCH_CPU_INDEX" --constraint /source/requirements.lock torch

COPY pyproject.toml README.md /source/
COPY assets /source/assets
COPY rivertemp_pipeline /source/rivertemp_pipeline
RUN pip install --no-cache-dir --constraint /source/requirements.lock '/source[cluster]'

RUN useradd --create-home rivertemp
USER rivertemp
RUN mkdir -p /home/rivertemp/.local/state
ENV DAGSTER_DISABLE_TELEMETRY=1
WORKDIR /workspace
