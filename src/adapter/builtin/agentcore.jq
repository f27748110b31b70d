# Amazon Bedrock AgentCore, around an agent of any framework.

# The runtime calls the agent from a span of its own, which is not exported with the agent's.
def has_outside_parent: .attributes["aws.span.kind"] == "SERVER" or .attributes["aws.span.kind"] == "LOCAL_ROOT";

# AWS's distribution of OpenTelemetry may move the events of Strands into log records, which cloudwatch reads.
def is_tool:
  .attributes["aws.local.service"] != null
  and (.scope == "strands.telemetry.tracer" and operation == "execute_tool"
       and .attributes["gen_ai.tool.call.arguments"] == null and [event("gen_ai.tool.message")] == []);
def args: {};
def args_in_request: true;

def capture_hint: "export the agent's own log group too, beside aws/spans";
