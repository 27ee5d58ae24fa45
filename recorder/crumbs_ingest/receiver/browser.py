"""The route to which the browser script sends."""

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from crumbs_core.errors import CrumbsError
from crumbs_ingest.browser.events import MAX_EVENTS, Report
from crumbs_ingest.receiver.bodies import Refusal, read_body, strict_json
from crumbs_ingest.receiver.replies import refused
from crumbs_ingest.receiver.sink import Sink

MAX_BODY = 2**20


def browser_routes(sink: Sink) -> list[BaseRoute]:
    """The body is JSON whatever its content type says: plain text spares the page a preflight."""

    def store(body: bytes, origin: str) -> int:
        report = Report.model_validate_json(strict_json(body))
        drafts = report.drafts(origin)
        sink.write(drafts)
        return len(report.events) - len(drafts)

    async def receive(request: Request) -> Response:
        try:
            body = await read_body(request, MAX_BODY)
            rejected = await run_in_threadpool(store, body, request.headers.get("origin", ""))
        except Refusal as refusal:
            return refused(request.headers, refusal.status, str(refusal))
        except ValidationError:
            return refused(
                request.headers, 400, f"The body must be JSON as crumbs.js sends it: {MAX_EVENTS} events at most."
            )
        except CrumbsError as error:
            return refused(request.headers, 503, str(error))
        return JSONResponse({"rejected": rejected})

    return [Route("/v1/browser", receive, methods=["POST"])]
