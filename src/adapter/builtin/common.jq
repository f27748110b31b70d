# What holds for every span, whichever convention it follows.

# MLflow JSON-quotes every string attribute.
def run_id: .attributes["run.id"] // .attributes["run_id"] | unquote;
def case: .attributes["test.case.name"] // .attributes["case.id"] | unquote;
def default_run_id: .resource["run.id"] // .resource["run_id"];
def default_case: .resource["test.case.name"] // .resource["case.id"];

def conversation:
  .attributes["gen_ai.conversation.id"] // .attributes["session.id"] // .attributes["langfuse.session.id"]
  // .attributes["mlflow.trace.session"] // .attributes["gcp.vertex.agent.session_id"]
  // .attributes["ai.telemetry.metadata.sessionId"] // .attributes["langfuse.observation.metadata.thread_id"]
  # LangSmith's langsmith.trace.session_id is the project, and no conversation.
  // .attributes["langsmith.metadata.session_id"] // .attributes["langsmith.metadata.thread_id"]
  // .attributes["langsmith.metadata.conversation_id"]
  // .attributes["traceloop.association.properties.session_id"] // .attributes["traceloop.association.properties.thread_id"]
  // .attributes["traceloop.association.properties.conversation_id"] // .attributes["traceloop.association.properties.chat_id"]
  | unquote;
# OpenTelemetry's instrumentation of OpenAI Agents puts a constant on all but the agent's own span.
def agent:
  (.attributes["gen_ai.agent.name"] | if . == "OpenAI Agent" then null else . end) // .attributes["agent.name"];
def input_tokens: .attributes["gen_ai.usage.input_tokens"] // .attributes["gen_ai.usage.prompt_tokens"];
def output_tokens: .attributes["gen_ai.usage.output_tokens"] // .attributes["gen_ai.usage.completion_tokens"];
def seal: .attributes["tracegate.seal"] | unquote;

# MCP reports a tool's failure inside its result, and so do some frameworks' wrappers around one.
def is_failure:
  def says_so:
    .isError == true or .is_error == true or (.status == "error" and (.type == "tool" or .toolUseId != null));
  # A LangGraph tool that updates the state puts its answer last among the messages.
  def wrapped: ., (.output // .data // .result | objects) | ., (.update | objects | .messages | arrays | .[-1] | objects | .data // .);
  # Python's text of a result, or JSON that was cut. Only its ends are the result's own words.
  def text_says_so:
    endswith("isError=True") or endswith("isError=True)") or endswith("is_error=True") or endswith("is_error=True)")
    or endswith("'isError': True}") or startswith("{'isError': True")
    or startswith("{\"isError\":true") or startswith("{\"isError\": true");
  (type == "object" or mentions("rror"))
  and (decode | if type == "object" then .isError != false and ([wrapped | objects | ., .kwargs | objects | select(says_so)] != [])
                else type == "string" and text_says_so end);
# An agent that reasons in text sends results back as observations, which name no call.
def calls_in_text: .attributes | mentions("Observation:");
def is_partial_prompt:
  (.attributes["gen_ai.request.previous_response_id"] // .attributes["gen_ai.request.previous_response.id"]) != null;

# LangGraph and LangChain, under any instrumentation.
def is_paused: .attributes["tracegate.paused"] == "true" or raised("GraphInterrupt") or raised("Interrupt(value=");
def refusals: ["User rejected the tool call", "Error: Failed to parse structured output",
               "Error: * is not a valid tool", "Tool call limit exceeded."];

# Read only from a span that resumes, which may be of no convention.
def earlier_messages:
  .attributes["pydantic_ai.new_message_index"] as $index
  | if $index != null then .attributes["pydantic_ai.all_messages"] | decode | arrays | .[:$index]
    else .attributes["input.value"] // .attributes["traceloop.entity.input"] // .attributes["langfuse.observation.input"]
         // .attributes["gen_ai.prompt"] // .attributes["ai.prompt"] // .attributes["gen_ai.input.messages"] | messages_in_input end;

# The child that tells how a call of Claude Code ended. It is no call, request or agent, so no convention speaks for it.
def span_events:
  if (.name == "claude_code.tool.execution" or (.name == "claude_code.tool.blocked_on_user" and .attributes["decision"] == "reject"))
     and .attributes["session.id"] != null
  then [{kind: "session", id: .attributes["session.id"], source: "traces"}, {kind: "link", id: .parent_id}] else null end;

def is_no_call:
  (.attributes["http.request.method"] // .attributes["http.method"] // .attributes["db.system.name"] // .attributes["db.system"]
   // operation // .attributes["openinference.span.kind"] // .attributes["traceloop.span.kind"] // .attributes["langsmith.span.kind"]
   // .attributes["langfuse.observation.type"] // .attributes["mlflow.spanType"] // .attributes["ai.operationId"]) != null;

def status: if .attributes["error.type"] != null and .status.code == 0 then "error" else null end;
def seq: .attributes["tool.seq"];
def tool_fingerprint: .attributes["tool_fingerprint"];
def result_fingerprint: .attributes["result_fingerprint"];
def link_request_id: .attributes["remote_request_id"] // .attributes["gen_ai.response.id"];

# Written by `tg-fp --otlp`.
def is_resend: .scope == "tracegate";
def span_id: .attributes["tracegate.span_id"];
def args_state: .attributes["tracegate.args_state"];
def rules: .attributes["tracegate.rules"];
def requested: .attributes["tracegate.requested"] | decode;
def gap: .attributes["tracegate.gap"];

# Written by a container.
def supplied_args: .attributes["tracegate.supplied_args"];

def placeholders: ["[REDACTED]"];
