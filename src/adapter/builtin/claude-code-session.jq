# Claude Code's log events, its `--output-format stream-json`, and its session files.

def is_log: .scope == "com.anthropic.claude_code.events" or (.body | type == "string" and startswith("claude_code."));

# The log shortens long strings, long lists and deep values, and leaves valid JSON.
def is_shortened: after("…[") != null or after("\"<nested>\"") != null or after("\"…\":") != null;

def logged_name:
  if .tool_name == "mcp_tool" and .tool_parameters != null
  then .tool_parameters | decode | "mcp__\(.mcp_server_name)__\(.mcp_tool_name)"
  else .tool_name end;

def log_events:
  (.attributes["event.timestamp"] // .start_ns) as $time | .attributes | .["event.name"] as $name
  | {kind: "session", id: .["session.id"], source: "logs", name: "claude-code", marks_end: true},
    {kind: "number", of: "events", number: .["event.sequence"], from: 0},
    if $name == "user_prompt" then {kind: "prompt", time: $time}
    elif $name == "api_request" then
      {kind: "reply", id: .request_id, model, time: $time, duration_ms,
       input_tokens: [.input_tokens, .cache_read_tokens, .cache_creation_tokens], output_tokens},
      {kind: "end", time: $time}
    elif $name == "api_error" then
      {kind: "reply", model, time: $time, duration_ms, failed: true}, {kind: "end", time: $time, failed: true}
    elif $name == "tool_decision" and .tool_use_id != null then
      {kind: "call", id: .tool_use_id, name: logged_name, reply: .request_id, time: $time,
       status: (if .decision == "reject" then "error" else null end),
       hint: "read the session file too: a rejected call has its arguments nowhere else"}
    elif $name == "tool_result" then
      (.tool_input | is_shortened) as $is_shortened
      | {kind: "call", id: .tool_use_id, name: logged_name, reply: .request_id, time: $time, duration_ms,
         args: .tool_input, args_state: (if $is_shortened then "unparsed" else null end),
         status: (if .success == "false" or .success == false then "error" else "ok" end),
         hint: (if $is_shortened then "read the session file too: the log shortens long arguments"
                else "set OTEL_LOG_TOOL_DETAILS=1" end)}
    else empty end;

def reply_id: .requestId // .request_id // .message.id;

def reply($output_tokens):
  {kind: "reply", id: reply_id, model: .message.model, time: .timestamp, output_tokens: $output_tokens,
   input_tokens: (.message.usage | [.input_tokens, .cache_read_input_tokens, .cache_creation_input_tokens]),
   failed: (.isApiErrorMessage == true or .error != null)};

def calls:
  reply_id as $reply | .timestamp as $time | .message.content[]?
  | if .type == "tool_use" then
      {kind: "call", id, name, args: .input, reply: $reply, time: $time,
       starts_agent: (if .name == "Agent" or .name == "Task" then .input.subagent_type // "general-purpose" else null end)},
      {kind: "tally", of: "calls"}
    elif .type == "server_tool_use" or .type == "mcp_tool_use" then
      {kind: "call", id, name, args: .input, reply: $reply, time: $time, status: "unset"}
    else empty end;

# $report is what the tool gave back. $thread is the sub-agent that it ran, if its records are due.
def results($report; $thread):
  .timestamp as $time | .message.content[]? | select(.type == "tool_result")
  | {kind: "result", id: .tool_use_id, time: $time, result: .content, thread: $thread,
     status: (if .is_error == true then "error" else "ok" end)},
    (select($thread != null) | {kind: "total", of: "calls", thread: $thread, count: $report.totalToolUseCount});

def as_report: if type == "object" then . else null end;

def stdout_events:
  (.parent_tool_use_id == null) as $is_main
  | {kind: "session", id: .session_id, source: "stdout", name: "claude-code", thread: .parent_tool_use_id,
     marks_start: $is_main, marks_end: $is_main},
    if .type == "assistant" then reply(null), calls
    elif .type == "user" then
      (.tool_use_result | as_report) as $report
      | {kind: "tally", of: "user messages"},
        results($report; if $report.agentId != null and $report.totalToolUseCount != 0
                         then .message.content[0].tool_use_id else null end)
    elif .type == "system" and .subtype == "init" then {kind: "start"}, {kind: "prompt"}
    elif .type == "result" then
      {kind: "end", last: true, failed: (.is_error == true or .subtype != "success"), output_tokens: .usage.output_tokens},
      # Each turn but the first follows a user message. A local command counts in another way.
      (select((.subtype == "success" or .subtype == "error_max_turns") and .num_turns > 1 and .duration_api_ms > 0)
       | {kind: "total", of: "user messages", count: (.num_turns - 1)})
    else empty end;

def user_text: .message.content | if type == "array" then .[0].text // "" else . // "" end;

def file_events:
  {kind: "session", id: .sessionId, source: "transcript", name: "claude-code", marks_start: true, marks_end: true,
   thread: (if .isSidechain == true then .agentId else null end)},
  (select(.uuid != null) | {kind: "link", id: .uuid, after: (.parentUuid // .logicalParentUuid)}),
  (select(.uuid != null and .parentUuid == null and .logicalParentUuid == null) | {kind: "start"}),
  if .type == "assistant" then
    (select(.message.model != "<synthetic>" or .isApiErrorMessage == true) | reply(.message.usage.output_tokens)),
    calls,
    (select(.message | .stop_reason == "end_turn" or (.stop_reason != "tool_use" and .content[0].type == "text"))
     | {kind: "end", time: .timestamp, failed: (.isApiErrorMessage == true)})
  elif .type == "user" then
    (.toolUseResult | as_report) as $report
    | results($report; $report.agentId),
      if user_text | startswith("[Request interrupted") then {kind: "end", time: .timestamp, failed: true}
      # Local commands and their output are wrapped in tags, and get no reply.
      elif .isMeta == true or .isCompactSummary == true or (user_text | . == "" or startswith("<")) then empty
      else {kind: "prompt", time: .timestamp} end
  elif .type == "cost-state" then {kind: "end", last: true}
  else empty end;

# Lines that name no session, and the note beside a sub-agent's file.
def is_aside:
  if .type == null then .agentType != null and (.role // .messages) == null
  else .type | startswith("file-history-") or startswith("control_") or . == "summary" or . == "keep_alive" end;

def events:
  if .attributes != null then select(is_log and .attributes["session.id"] != null) | log_events
  elif .sessionId != null and .type != null and (.role // .messages // .traceId // .trace_id) == null then file_events
  elif .session_id != null and .type != null and .type != "init"
    and (.uuid != null or .subtype != null or (.message | type) == "object") then stdout_events
  elif is_aside then {}
  else empty end;
