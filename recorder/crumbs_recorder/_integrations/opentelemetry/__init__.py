"""A program's own OpenTelemetry SDK. Its spans are copied in the process, so its exporters keep their destination."""

from __future__ import annotations

import functools
from typing import Any
from urllib.parse import urlsplit

from crumbs_recorder._core.spans import current, emit
from crumbs_recorder._integrations.opentelemetry import matching
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch, when_imported
from crumbs_recorder._shared import real
from crumbs_recorder._shared.servers import takes_otlp
from crumbs_recorder._shared.settings import settings
from crumbs_recorder._transport import process

_EXPORTERS = "opentelemetry.exporter.otlp.proto"
_SITE = "crumbs_recorder/_site"
_FRAMES_TO_HANDLER = 12


def install(opentelemetry: Any) -> None:
    when_imported("opentelemetry.sdk.trace", _patch_traces)
    when_imported("opentelemetry.sdk._logs._internal", _patch_logs)
    when_imported(f"{_EXPORTERS}.http.trace_exporter", lambda module: _patch_exporter(module.OTLPSpanExporter))
    when_imported(f"{_EXPORTERS}.http._log_exporter", lambda module: _patch_exporter(module.OTLPLogExporter))
    when_imported("opentelemetry.instrumentation.auto_instrumentation", _patch_launcher)


def _patch_launcher(module: Any) -> None:
    @patch(module, "execl")
    def execl(original: Any, *args: Any) -> Any:
        """`opentelemetry-instrument` hides our `sitecustomize` behind its own. Ours goes first, and runs that one."""
        with guarded:
            folders = module.environ["PYTHONPATH"].split(":")
            module.environ["PYTHONPATH"] = ":".join(sorted(folders, key=lambda folder: not folder.endswith(_SITE)))
        return original(*args)


def _patch_traces(sdk: Any) -> None:
    api = sdk.trace_api
    follow = functools.partial(matching.follow, api.get_current_span)
    if isinstance(getattr(api, "_TRACER_PROVIDER", None), sdk.TracerProvider):
        follow()

    @patch(sdk.TracerProvider, "__init__")
    def init(original: Any, *args: Any, **kwargs: Any) -> None:
        original(*args, **kwargs)
        follow()

    @patch(sdk.Tracer, "start_span")
    def start_span(original: Any, *args: Any, **kwargs: Any) -> Any:
        span = original(*args, **kwargs)
        matching.note_start(
            span, args[3] if len(args) > 3 else kwargs.get("kind")
        )  # one that is not sampled has no kind
        return span

    @patch(sdk.Span, "end")
    def end(original: Any, span: Any, *args: Any, **kwargs: Any) -> None:
        was_open = getattr(span, "_end_time", None) is None
        original(span, *args, **kwargs)
        if was_open:
            matching.note_end(span, exported=f"{_EXPORTERS}.common.trace_encoder" in real.modules)


def _patch_logs(sdk: Any) -> None:
    processor = sdk.SynchronousMultiLogRecordProcessor

    @patch(processor, "on_emit" if hasattr(processor, "on_emit") else "emit")
    def on_emit(original: Any, self: Any, record: Any) -> None:
        original(self, record)
        _copy_log(record)


@guarded
def _copy_log(record: Any) -> None:
    """Copy a record that is meant for OTLP, unless our `logging` integration puts it in the right bundle anyway."""
    encoder = real.modules.get(f"{_EXPORTERS}.common._log_encoder")
    if encoder is None or process.OFF:
        return
    in_request = matching.current_request() is not None
    if _is_from_logging() and (in_request or not record.log_record.trace_id):
        return
    content = encoder.encode_logs([record]).SerializePartialToString()
    emit("otel.log", "", {"protobuf": content, "in_request": in_request}, current())


def _is_from_logging() -> bool:
    frame: Any = real.getframe(1)
    for _ in range(_FRAMES_TO_HANDLER):
        if frame.f_code.co_name == "callHandlers":
            return True
        frame = frame.f_back or frame
    return False


def _patch_exporter(kind: type) -> None:
    @patch(kind, "export")
    def export(original: Any, exporter: Any, *args: Any, **kwargs: Any) -> Any:
        rest = _not_recorded(exporter, *args, *kwargs.values())
        return original(exporter, *args, **kwargs) if rest is None else original(exporter, rest)


@guarded
def _not_recorded(exporter: Any, batch: Any) -> list[Any] | None:
    """What to send to a server of our own store, or None for any other destination.

    That store gets a request's spans from us. The exporter's poorer copy must not come first and take their ids.
    """
    url = urlsplit(exporter._endpoint)
    if not takes_otlp(settings.store, url.hostname or "", url.port or 80):
        return None
    return [
        item for item in batch if (getattr(item, "log_record", None) or item.context).span_id not in matching.recent_ids
    ]
