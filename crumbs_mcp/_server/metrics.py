"""What the server counts, for Prometheus. Anyone may read it, so no label comes from a request or names a project."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

_SECONDS = (0.01, 0.05, 0.25, 1, 5, 30)
_requests = Counter("crumbs_requests", "HTTP requests that were answered.", ["route", "status"])
_durations = Histogram("crumbs_request_duration_seconds", "Time to answer a request.", ["route"], buckets=_SECONDS)
ready = Gauge("crumbs_ready", "1 if the store can be used, else 0.")


def count_request(route: str, status: int, seconds: float) -> None:
    _requests.labels(route, status).inc()
    _durations.labels(route).observe(seconds)
