# From the repository's root:
#   docker build -f deploy/docker/coordinator.Dockerfile -t benchfleet-coordinator .
ARG BASE=docker.io/library/debian:bookworm-slim

FROM $BASE AS system
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates fonts-dejavu-core git openssh-client python3 tini \
    && rm -rf /var/lib/apt/lists/*

FROM system AS build
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends python3-venv
COPY . /src
# dev.lock, because run.lock does not pin the extras.
RUN python3 -m venv /opt/benchfleet \
    && /opt/benchfleet/bin/pip install --no-cache-dir -c /src/requirements/dev.lock \
        '/src[postgres,hub]'

FROM system
COPY --from=build /opt/benchfleet /opt/benchfleet
RUN useradd --uid 10001 --user-group --create-home --home-dir /var/lib/benchfleet benchfleet
# The data directory is /var/lib/benchfleet/coordinator, where benchctl too finds the admin token.
ENV PATH=/opt/benchfleet/bin:$PATH \
    XDG_DATA_HOME=/var/lib \
    BENCHFLEET_GRPC_LISTEN=0.0.0.0:7420 \
    BENCHFLEET_HTTP_LISTEN=0.0.0.0:7421
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/benchfleet
VOLUME /var/lib/benchfleet
EXPOSE 7420 7421
ENTRYPOINT ["tini", "--", "benchfleet-coordinator"]
