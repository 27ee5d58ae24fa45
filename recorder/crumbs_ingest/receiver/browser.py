"""The routes to which the browser script sends."""

from collections.abc import Callable
from http import HTTPStatus

import orjson
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from crumbs_core.errors import CrumbsError
from crumbs_core.model.attachments import MAX_ATTACHMENT_BYTES
from crumbs_core.model.draft import DraftAttachment
from crumbs_core.model.page_recordings import PAGE_MEDIA_TYPE
from crumbs_core.storage.interface import Store
from crumbs_ingest.browser.events import MAX_EVENTS, Report
from crumbs_ingest.pipeline.page_recordings import is_page_recording
from crumbs_ingest.receiver.bodies import Refusal, read_body, strict_json
from crumbs_ingest.receiver.held import HeldRecordings
from crumbs_ingest.receiver.replies import refused
from crumbs_ingest.receiver.sink import Sink

MAX_BODY = 2**20
_BUNDLES_PER_RECORDING = 10


def browser_routes(target: Store, sink: Sink) -> list[BaseRoute]:
    """The body is JSON whatever its content type says: plain text spares the page a preflight."""
    held = HeldRecordings(target, sink)

    def store(body: bytes, origin: str, recording: DraftAttachment | None = None) -> int:
        report = Report.model_validate_json(strict_json(body))
        drafts = report.drafts(origin)
        if recording:
            for draft in [draft for draft in drafts if draft["kind"] == "ui.recording"][:_BUNDLES_PER_RECORDING]:
                draft["attachment"] = recording
        sink.write(drafts)
        return len(report.events) - len(drafts)

    def store_with_recording(body: bytes, origin: str) -> int:
        """The first line has the events, and the second their recording."""
        events, _, recording = body.partition(b"\n")
        return store(events, origin, _attachment(recording))

    def hold_recording(body: bytes, origin: str) -> int:
        events, _, recording = body.partition(b"\n")
        report = Report.model_validate_json(strict_json(events))
        drafts = [draft for draft in report.drafts(origin) if draft["kind"] == "ui.recording"][:1]
        for draft in drafts:
            held.hold({**draft, "attachment": _attachment(recording)})
        return len(report.events) - len(drafts)

    return [
        _route("/v1/browser/recording/if-failed", MAX_ATTACHMENT_BYTES, hold_recording, HTTPStatus.ACCEPTED),
        _route("/v1/browser", MAX_BODY, store),
        _route("/v1/browser/recording", MAX_ATTACHMENT_BYTES, store_with_recording),
    ]


def _route(path: str, limit: int, store: Callable[[bytes, str], int], status: int = HTTPStatus.OK) -> Route:
    async def receive(request: Request) -> Response:
        try:
            body = await read_body(request, limit)
            rejected = await run_in_threadpool(store, body, request.headers.get("origin", ""))
        except Refusal as refusal:
            return refused(request.headers, refusal.status, str(refusal))
        except ValidationError:
            return refused(
                request.headers, 400, f"The body must be JSON as crumbs.js sends it: {MAX_EVENTS} events at most."
            )
        except CrumbsError as error:
            return refused(request.headers, 503, str(error))
        return JSONResponse({"rejected": rejected}, status)

    return Route(path, receive, methods=["POST"])


def _attachment(recording: bytes) -> DraftAttachment:
    try:
        content = orjson.loads(strict_json(recording))
    except orjson.JSONDecodeError:
        content = None
    if not is_page_recording(content):
        raise Refusal(400, "The second line must be a page's recording as crumbs.js sends it.")
    return {"media_type": PAGE_MEDIA_TYPE, "content": content}
