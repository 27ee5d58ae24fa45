import { preview } from "./errors";
import { attempt, intercept } from "./guard";
import { beginRequest } from "./requests";

export function recordFetch(): void {
  intercept(window, "fetch", (proceed, args) => {
    const request = attempt(() => new Request(...(args as Parameters<typeof fetch>)));
    if (!request) return proceed(args);
    const open = attempt(() => beginRequest(request.method, request.url, request.headers.get("traceparent")));
    if (open?.header) request.headers.set("traceparent", open.header);
    const reply = proceed([request]) as Promise<Response>;
    if (!open) return reply;
    return reply.then(
      (response) => {
        open.finish({ statusCode: response.status, answeredBy: response.url });
        return response;
      },
      (error: unknown) => {
        open.finish({ error: preview(error), abandoned: (error as Error | undefined)?.name === "AbortError" });
        throw error;
      },
    );
  });
}
