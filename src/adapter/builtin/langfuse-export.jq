# What Langfuse stores: a trace with its "observations", the API's list of them under "data", or one
# observation a record. The API spells keys in camelCase; the SDK's dumps and blob exports in snake_case.

def trace_id: .traceId // .trace_id;
def is_observation:
  .id != null and trace_id != null and (.startTime // .start_time) != null
  and (.type | . == "SPAN" or . == "GENERATION" or . == "TOOL" or . == "AGENT" or . == "CHAIN" or . == "EVENT"
               or . == "RETRIEVER" or . == "EVALUATOR" or . == "EMBEDDING" or . == "GUARDRAIL");
def listed: .observations // .data // .trace.observations;
def reads: is_observation or (listed | type == "array" and (.[0] | is_observation));

def partial: .meta | .cursor != null or (.totalPages // .total_pages // 1) > 1;

def metadata: (.metadata | decode | objects) // {};
def named_ids: pick_keys(["run.id", "test.case.name", "case.id"]);

# Langfuse takes the input and the output off a span that another instrumentation made.
# They go back where that instrumentation's convention looks for them.
def restored($attributes):
  if $attributes["traceloop.span.kind"] == "tool" then {"traceloop.entity.input": .input, "traceloop.entity.output": .output}
  elif $attributes["openinference.span.kind"] == "TOOL" then {"input.value": .input, "output.value": .output}
  elif $attributes["ai.toolCall.name"] != null then {"ai.toolCall.args": .input, "ai.toolCall.result": .output}
  elif $attributes["ai.operationId"] != null then
    {"ai.prompt.messages": .input, "ai.response.text": .output,
     "ai.response.toolCalls": (.output | if mentions("toolCallId") then decode | (objects | .tool_calls) // . else null end)}
  elif $attributes["mlflow.spanType"] != null then {"mlflow.spanInputs": .input, "mlflow.spanOutputs": .output}
  elif $attributes["gen_ai.tool.name"] == null then null
  elif $attributes["gcp.vertex.agent.event_id"] != null then
    {"gcp.vertex.agent.tool_call_args": (.input | if only_keys([]) then "{}" else . end),
     "gcp.vertex.agent.tool_response": (.output | if only_keys([]) then "{}" else . end)}
  # Arguments that were in an event have become a list of one message.
  else {"gen_ai.tool.call.arguments":
          ((.input | decode | arrays | .[0] | objects | select(.role == "tool") | .content // .parts[0].arguments) // .input),
        "gen_ai.tool.call.result": .output}
  end;

def as_langfuse($metadata):
  {"langfuse.observation.type":
     (.type | if . == "TOOL" then "tool" elif . == "GENERATION" then "generation" elif . == "AGENT" then "agent" else "span" end),
   "langfuse.observation.input": .input,
   "langfuse.observation.output": .output,
   "langfuse.observation.model.name": (.model // .provided_model_name),
   "langfuse.observation.usage_details": (.usageDetails // .usage_details // .usage),
   "gen_ai.output.messages": (if $metadata.scope | mentions("agent_framework") then .output else null end)}
  + ({"langfuse.observation.metadata": ($metadata | pick_keys(["tool_call_id", "thread_id", "lc_agent_name", "langgraph_node"]))}
     | flatten_keys(""));

def spans:
  (if is_observation then {} else .trace // . end) as $trace
  | ($trace | metadata | named_ids) as $trace_ids
  | if is_observation then . else listed[] end
  | metadata as $metadata
  | (($metadata.attributes | decode | objects) // ($metadata | flatten_keys("attributes."))) as $attributes
  | ($trace_ids + {"langfuse.session.id": (.sessionId // .session_id // $trace.sessionId // $trace.session_id)}) as $of_trace
  | (.parentObservationId // .parent_observation_id // "") as $parent_id
  # Before OpenTelemetry, ids were UUIDs and a trace had no span of its own. Equal copies of one are one.
  | ($parent_id == "" and (.id | mentions("-"))) as $needs_root
  | (select($needs_root) | {trace_id: trace_id, span_id: "trace", name: $trace.name, attributes: $of_trace}),
    {trace_id: trace_id, span_id: .id, parent_id: (if $needs_root then "trace" else $parent_id end),
     name: (if .name == "(merged tools)" then "execute_tool (merged)" else .name end),
     flags: (if .isRootObservation // .is_root_observation then 768 else 0 end),
     start_time: (.startTime // .start_time), end_time: (.endTime // .end_time),
     status: {code: (if .level == "ERROR" then 2 else 0 end), message: (.statusMessage // .status_message)},
     attributes: ($of_trace + $attributes + ($metadata | named_ids) + (restored($attributes) // as_langfuse($metadata))),
     resource: ($metadata.resourceAttributes | decode),
     scope: ($metadata.scope | decode)};
