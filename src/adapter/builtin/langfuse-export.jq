# What Langfuse stores: a trace with its "observations", the API's list of them under "data", or one
# observation a record. The API spells keys in camelCase; the SDK's dumps and blob exports in snake_case.

def trace_id: .traceId // .trace_id;
def is_observation:
  .id != null and trace_id != null and (.startTime // .start_time) != null
  and (.type | . == "SPAN" or . == "GENERATION" or . == "TOOL" or . == "AGENT" or . == "CHAIN" or . == "EVENT"
               or . == "RETRIEVER" or . == "EVALUATOR" or . == "EMBEDDING" or . == "GUARDRAIL");
def listed: .observations // .data // .trace.observations;
def is_empty_trace: .observations == [] and (.trace // .).id != null;
def reads: is_observation or is_empty_trace or (listed | type == "array" and (.[0] | is_observation));

def partial: .meta | .cursor != null or (.totalPages // .total_pages // 1) > 1;

def as_object: decode | if type == "object" then . else null end;
def named_ids: pick_keys(["run.id", "test.case.name", "case.id"]);

# Langfuse takes the input and the output off a span that another instrumentation made.
# They go back where that instrumentation's convention looks for them.
def restored($attributes):
  if $attributes | only_keys([]) then null
  elif $attributes["traceloop.span.kind"] == "tool" then {"traceloop.entity.input": .input, "traceloop.entity.output": .output}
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

# Before there was a type for tools, LangChain's were spans whose output answers a call.
def answered_id: .output | if mentions("tool_call_id") then as_object | if .type == "tool" then .tool_call_id else null end else null end;
def is_call: .type == "TOOL" or (.type == "SPAN" and answered_id != null);
def open_call:
  if .type == "TOOL" and (.endTime // .end_time) == null and (pick_keys(["endTime", "end_time"]) | only_keys([]) | not)
  then {"tracegate.gap": "unfinished"} else null end;

def as_langfuse($metadata):
  if is_call then
    {"langfuse.observation.type": "tool", "langfuse.observation.metadata.tool_call_id": ($metadata.tool_call_id // answered_id),
     "langfuse.observation.input": .input, "langfuse.observation.output": .output}
  elif .type == "GENERATION" then
    {"langfuse.observation.type": "generation", "langfuse.observation.model.name": (.model // .provided_model_name),
     "langfuse.observation.usage_details": (.usageDetails // .usage_details // .usage),
     "langfuse.observation.metadata.lc_agent_name": $metadata.lc_agent_name,
     "langfuse.observation.metadata.ls_structured_output_format": $metadata.ls_structured_output_format,
     "langfuse.observation.input": .input, "langfuse.observation.output": .output}
    + if $metadata.scope | . != null and mentions("agent_framework") then {"gen_ai.output.messages": .output} else null end
  else
    {"langfuse.observation.type": (if .type == "AGENT" then "agent" else "span" end),
     "langfuse.observation.input": .input, "langfuse.observation.output": .output}
    + ({"langfuse.observation.metadata": ($metadata | pick_keys(["thread_id", "lc_agent_name", "langgraph_node", "is_langchain_root"]))}
       | flatten_keys(""))
  end;

def session: (.sessionId // .session_id) | if . == null then null else {"langfuse.session.id": .} end;

# A trace with no observations is no run, unless it names a case or a run, whose steps are then missing.
def empty_trace:
  .trace // . | (.metadata | as_object | named_ids // {}) as $ids
  | {trace_id: .id, span_id: "trace", name, attributes: (if $ids == {} then {} else $ids + {"tracegate.gap": "missing_event"} end)};

def observed_spans:
  (if is_observation then {} else .trace // . end) as $trace
  | ($trace | (.metadata | as_object | named_ids) + session) as $of_trace
  | if is_observation then . else listed[] end
  | (.metadata | as_object) as $metadata
  | (($metadata.attributes | as_object) // ($metadata | flatten_keys("attributes."))) as $attributes
  | (.parentObservationId // .parent_observation_id // "") as $parent_id
  # Before OpenTelemetry, ids were UUIDs and a trace had no span of its own. Equal copies of one are one.
  | ($parent_id == "" and (.id | mentions("-"))) as $needs_root
  | (select($needs_root) | {trace_id: trace_id, span_id: "trace", name: $trace.name, attributes: ($of_trace + session)}),
    {trace_id: trace_id, span_id: .id, parent_id: (if $needs_root then "trace" else $parent_id end),
     name: (if .name == "(merged tools)" then "execute_tool (merged)" else .name end),
     flags: (if .isRootObservation // .is_root_observation then 768 else 0 end),
     start_time: (.startTime // .start_time), end_time: (.endTime // .end_time),
     status: (if .level == "ERROR" then {code: 2, message: (.statusMessage // .status_message)} else null end),
     attributes: ($of_trace + session + $attributes + ($metadata | named_ids) + (restored($attributes) // as_langfuse($metadata))
                  + open_call),
     resource: ($metadata.resourceAttributes | decode),
     scope: ($metadata.scope | decode)};

def spans: if is_empty_trace then empty_trace else observed_spans end;
