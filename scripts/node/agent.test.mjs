// A stand-in for an agent's tests. check.sh records them.

import { trace } from "@opentelemetry/api";
import { describe, expect, test } from "vitest";

function callTool(name, args) {
  const attributes = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": name,
    "gen_ai.tool.call.arguments": JSON.stringify(args),
  };
  return trace.getTracer("agent").startActiveSpan(`execute_tool ${name}`, { attributes }, async (span) => {
    await new Promise((resolve) => setTimeout(resolve, 5));
    if (process.env.LOSE !== name) span.end();
    return args;
  });
}

describe.concurrent("refunds", () => {
  test.for(["small", "large"])("%s", async (size) => {
    if (process.env.SKIP !== "verify_identity") await callTool("verify_identity", { size });
    expect(await callTool("issue_refund", { size })).toEqual({ size: process.env.EXPECT ?? size });
  });
});

test("skips itself", (context) => context.skip());
