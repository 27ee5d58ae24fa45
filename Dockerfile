# A team's server: see docs/team.md. The base is Debian, because `symbolic` and `google-re2` have no wheels for musl.
FROM python:3.12-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/crumbs && /opt/crumbs/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.12-slim
COPY --from=build /opt/crumbs /opt/crumbs
ENV PATH=/opt/crumbs/bin:$PATH
# The server reads /etc/crumbs/crumbs.toml if you mount one, and writes no file.
WORKDIR /etc/crumbs
USER 10001:10001
EXPOSE 4317 4318
HEALTHCHECK --interval=10s --timeout=10s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:4318/readyz')"]
CMD ["crumbs", "serve", "--host", "0.0.0.0", "--port", "4318", "--grpc-port", "4317"]
