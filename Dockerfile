# Any Debian-like base whose python3 is 3.11 or newer and has venv.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
# The HEIC decoder is under the GPL. "[pdf]" leaves it out, and "" leaves out PDF too.
ARG EXTRAS="[heic,pdf]"
RUN python3 -m venv /opt/upright
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY service/upright service/upright
RUN /opt/upright/bin/pip install --no-cache-dir -c constraints.txt ".${EXTRAS}" \
 && /opt/upright/bin/python -m upright.precompile \
 && /opt/upright/bin/pip uninstall --yes pip setuptools \
 && chmod -R a+rX /opt/upright

FROM ${BASE}
COPY --from=build /opt/upright /opt/upright
# For the command's cache. A volume mounted here inherits the mode, so any user can write to it.
RUN install -d -m 1777 /cache
# Several workers share their metrics through TMPDIR, and /dev/shm stays writable under --read-only.
ENV PATH=/opt/upright/bin:$PATH \
    TMPDIR=/dev/shm \
    UPRIGHT_HOST=0.0.0.0 \
    UPRIGHT_PORT=8000 \
    UPRIGHT_PORTABLE_KERNELS=1 \
    XDG_CACHE_HOME=/cache
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=3s --start-period=60s \
    CMD ["python", "-c", "import http.client; from upright.api.settings import Settings; c = http.client.HTTPConnection('127.0.0.1', Settings().port); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["upright"]
CMD ["serve"]
