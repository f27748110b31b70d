// Makes each Vitest test a sealed run, named as its case, and sends it to `tg-collect`.

import { SpanStatusCode, trace } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { AlwaysOnSampler, BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { afterAll, aroundEach } from "vitest";
import { SealProcessor } from "./seal.mjs";

// `tg-collect` sets this. Without it, the tests run as they did before.
if (process.env.OTEL_EXPORTER_OTLP_ENDPOINT) {
  const provider = new NodeTracerProvider({
    sampler: new AlwaysOnSampler(),
    spanProcessors: [new SealProcessor(), new BatchSpanProcessor(new OTLPTraceExporter())],
  });
  provider.register();
  afterAll(() => provider.forceFlush());

  aroundEach(async (runTest, { task }) => {
    const attributes = { "test.case.name": task.fullName, "run.id": `${task.fullName}#${crypto.randomUUID()}` };
    await trace.getTracer("vitest").startActiveSpan(task.fullName, { root: true, attributes }, async (root) => {
      try {
        await runTest();
      } finally {
        const state = task.result?.state;
        root.setStatus({ code: state === "fail" ? SpanStatusCode.ERROR : SpanStatusCode.OK });
        // A test that skipped itself must not read as a whole run.
        if (state !== "skip") root.end();
      }
    });
  });
}
