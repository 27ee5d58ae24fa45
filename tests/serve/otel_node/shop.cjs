// Calls its own server, which fails. The argument names the package that exports the spans.
const { trace, SpanStatusCode } = require("@opentelemetry/api");
const { OTLPLogExporter } = require("@opentelemetry/exporter-logs-otlp-http");
const { OTLPTraceExporter } = require(`@opentelemetry/${process.argv[2]}`);
const { registerInstrumentations } = require("@opentelemetry/instrumentation");
const { HttpInstrumentation } = require("@opentelemetry/instrumentation-http");
const { resourceFromAttributes } = require("@opentelemetry/resources");
const { BatchLogRecordProcessor, LoggerProvider } = require("@opentelemetry/sdk-logs");
const { BatchSpanProcessor, NodeTracerProvider } = require("@opentelemetry/sdk-trace-node");

const resource = resourceFromAttributes({ "service.name": "node-shop" });
const traces = new NodeTracerProvider({ resource, spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())] });
const logs = new LoggerProvider({ resource, processors: [new BatchLogRecordProcessor({ exporter: new OTLPLogExporter() })] });
traces.register();
registerInstrumentations({ instrumentations: [new HttpInstrumentation()] });
const http = require("http");

function price(order) {
  return order.items.length;
}

const server = http.createServer((request, response) => {
  const span = trace.getActiveSpan().setAttribute("order.id", 1042);
  logs.getLogger("shop").emit({ severityNumber: 13, body: "no items for 注文" });
  try {
    price({});
  } catch (error) {
    span.recordException(error);
    span.setStatus({ code: SpanStatusCode.ERROR });
    console.log(span.spanContext().traceId);
  }
  response.writeHead(500).end();
});
server.listen(0, "127.0.0.1", () => {
  http.get({ host: "127.0.0.1", port: server.address().port, path: "/checkout?step=2", agent: false }, (response) => {
    response.resume().on("end", () => server.close(() => Promise.all([traces.shutdown(), logs.shutdown()])));
  });
});
