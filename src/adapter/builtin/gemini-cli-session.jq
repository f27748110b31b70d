# Gemini CLI's log events (as OTLP, or in its telemetry outfile), its `--output-format stream-json`,
# and its session files.

def log_events:
  .attributes | .["event.timestamp"] as $time | .["event.name"] as $name
  | {kind: "session", id: .["session.id"], source: "logs", name: "gemini-cli", marks_end: true},
    if $name == "gemini_cli.user_prompt" or $name == "gemini_cli.api_request" then {kind: "prompt", time: $time}
    elif $name == "gemini_cli.api_response" then
      {kind: "reply", model, time: $time, duration_ms,
       input_tokens: .input_token_count, output_tokens: .output_token_count},
      {kind: "end", time: $time}
    elif $name == "gemini_cli.api_error" then
      {kind: "reply", model, time: $time, duration_ms, failed: true}, {kind: "end", time: $time, failed: true}
    elif $name == "gen_ai.client.inference.operation.details" then
      # A sub-agent hands in its answer with `complete_task`, which need not be logged as a call.
      .["gen_ai.output.messages"] | decode | .[]?.parts[]? | select(.type == "tool_call" and .name != "complete_task")
      | {kind: "call", id, name, args: .arguments, time: $time}
    elif $name == "gemini_cli.tool_call" then
      {kind: "call", id: .call_id, name: .function_name, args: .function_args, time: $time, duration_ms,
       status: (if .success == false or (.metadata | decode | type == "object" and .isError == true)
                then "error" else "ok" end),
       hint: "set telemetry.logPrompts to true in the settings"}
    else empty end;

def stdout_session: {kind: "session", source: "stdout"};

def stdout_events:
  if .type == "init" and .session_id != null then
    {kind: "session", id: .session_id, source: "stdout", name: "gemini-cli", model, marks_end: true},
    {kind: "start"}, {kind: "prompt", time: .timestamp}
  elif .type == "tool_use" and .tool_id != null then
    stdout_session, {kind: "call", id: .tool_id, name: .tool_name, args: .parameters, time: .timestamp},
    {kind: "tally", of: "calls"}
  elif .type == "tool_result" and .tool_id != null then
    stdout_session, {kind: "result", id: .tool_id, status, result: .output, time: .timestamp}
  elif .type == "result" and .status != null then
    stdout_session, {kind: "total", of: "calls", count: .stats.tool_calls},
    {kind: "end", last: true, time: .timestamp, failed: (.status != "success"),
     input_tokens: .stats.input_tokens, output_tokens: .stats.output_tokens}
  elif (.type == "message" and (.content | type) == "string" and .id == null)
    or (.type == "error" and .severity != null) then stdout_session
  else empty end;

def file_session: {kind: "session", source: "transcript"};
def file_header:
  {kind: "session", id: .sessionId, source: "transcript", name: "gemini-cli", marks_end: true,
   thread: (if .kind == "subagent" then .sessionId else null end)};

# A shell command that fails is a `success`, and its exit code is only in the text for the model.
def response_status:
  if .response.error != null or (.name == "run_shell_command" and (.response.output | after("\nExit Code: ") // "0"
                                                                  | startswith("0") or startswith("(none)") | not))
  then "error" else "ok" end;

# A message is written again each time that one of its calls moves on.
def message_events:
  .timestamp as $time | .id as $reply
  | if .type == "gemini" then
      {kind: "reply", id, model, time: $time, input_tokens: .tokens.input, output_tokens: .tokens.output},
      (.toolCalls[]?
       | {kind: "call", id, name, args, reply: $reply, time: $time,
          starts_agent: (if .agentId != null then .args.agent_name // .name else null end)},
         (select(.status == "success" or .status == "error" or .status == "cancelled")
          | (.result | if type == "array" then .[0].functionResponse else null end) as $response
          | {kind: "result", id, time: .timestamp, thread: .agentId, result: $response.response,
             status: (if .status == "success" then $response | response_status else "error" end)},
            (select(.name == "complete_task") | {kind: "end", time: .timestamp}))),
      (select(.toolCalls[0] == null and (.content // "") != "") | {kind: "end", time: $time})
    elif .type == "user" then
      if .content | type == "array" and .[0].functionResponse != null
      then .content[].functionResponse | objects | select(.name != "complete_task")
           | {kind: "result", id, name, time: $time, status: response_status}
      else {kind: "prompt", time: $time} end
    elif .type == "error" then {kind: "end", time: $time, failed: true}
    else empty end;

def is_message:
  .id != null and .content != null and .role == null and .sessionId == null
  and (.type | . == "gemini" or . == "user" or . == "info" or . == "warning" or . == "error");

def events:
  if .attributes != null then
    select(.attributes["session.id"] != null and .attributes["event.name"] != null
           and (.scope == "gemini-cli" or .instrumentationScope.name == "gemini-cli"
                or (.attributes["event.name"] | startswith("gemini_cli."))))
    | log_events
  elif .timestamp != null then if is_message then file_session, message_events else stdout_events end
  elif .type != null then empty
  elif (.["$set"] // .["$rewindTo"]) != null then file_session
  elif .scopeMetrics != null and .resource != null then {}
  # In older versions a session file is one document.
  elif .sessionId != null and .projectHash != null then file_header, {kind: "start"}, (.messages[]? | message_events)
  else empty end;
