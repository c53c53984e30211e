# From the repository's root:
#   docker build -f deploy/docker/agent.Dockerfile -t benchfleet-agent .
# Jobs run in this image. BASE can be any Debian or Ubuntu whose python3 is 3.11 or newer, such as
# nvidia/cuda:12.6.0-devel-ubuntu24.04, and PACKAGES names what your builds need.
ARG BASE=docker.io/library/debian:bookworm-slim

FROM $BASE AS system
ARG PACKAGES=""
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates git openssh-client python3-venv tini $PACKAGES \
    && rm -rf /var/lib/apt/lists/*

FROM system AS build
COPY . /src
# The agent alone. Jobs do not use its environment, so that needs no pip afterwards.
RUN python3 -m venv /opt/benchfleet \
    && /opt/benchfleet/bin/pip install --no-cache-dir -c /src/requirements/agent.lock /src/agent \
    && /opt/benchfleet/bin/pip uninstall --yes pip setuptools

FROM system
COPY --from=build /opt/benchfleet /opt/benchfleet
RUN useradd --uid 10001 --user-group --create-home --home-dir /var/lib/benchfleet benchfleet
# GKE mounts the driver in /usr/local/nvidia, and tells neither the loader nor the shell.
ENV BENCHFLEET_DATA_DIR=/var/lib/benchfleet/agent \
    LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/usr/local/nvidia/lib64 \
    PATH=$PATH:/usr/local/nvidia/bin \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/benchfleet
VOLUME /var/lib/benchfleet
ENTRYPOINT ["tini", "--", "/opt/benchfleet/bin/benchfleet-agent"]
