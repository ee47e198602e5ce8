# Any Debian-like image with Python 3.11 to 3.14 and venv. HTCondor's bindings need glibc.
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
# For a site whose package index has an authority of its own.
ARG PIP_CERT
COPY . /source
RUN python3 -m venv /opt/htcondor-exporter \
    && /opt/htcondor-exporter/bin/pip install --no-cache-dir /source \
    && /opt/htcondor-exporter/bin/pip uninstall --yes pip

FROM ${BASE}
RUN useradd --uid 10618 --user-group --home-dir /var/lib/htcondor-exporter --shell /usr/sbin/nologin htcondor-exporter \
    && install -d -o 10618 -g 10618 /var/lib/htcondor-exporter
COPY --from=build /opt/htcondor-exporter /opt/htcondor-exporter
ENV PATH=/opt/htcondor-exporter/bin:${PATH} \
    STATE_DIRECTORY=/var/lib/htcondor-exporter \
    HEALTH_URL=http://127.0.0.1:10618/-/healthy
USER 10618:10618
VOLUME /var/lib/htcondor-exporter
EXPOSE 10618
HEALTHCHECK CMD ["python3", "-c", "import os, urllib.request as r; r.build_opener(r.ProxyHandler({})).open(os.environ['HEALTH_URL'], timeout=10)"]
ENTRYPOINT ["htcondor-exporter"]
