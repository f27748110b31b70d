# Codex's log events, its `exec --json`, and its session files.

# A command that fails is a success to Codex. Its exit code is only in the head of the text for the model.
def exit_status:
  if type != "string" then null
  else
    if startswith("Exit code: ") then after("Exit code: ")
    elif startswith("Chunk ID: ") or startswith("Wall time: ") then before("\nOutput:") | after("exited with code ")
    elif startswith("{\"output\":") then decode | if type == "object" then "\(.metadata.exit_code // 0)" else null end
    else null end
    | if . == null then null elif startswith("0") then "ok" else "error" end
  end;

# Two MCP servers may have tools of one name.
def qualified($namespace): if ($namespace // "" | startswith("mcp")) and . != null then "\($namespace)\(.)" else . end;
def logged_name: .tool_namespace as $namespace | .tool_name | qualified($namespace);

def log_events:
  .start_ns as $time | .attributes | .["event.name"] as $name
  | {kind: "session", id: (.["conversation.id"] // .thread_id), source: "logs", name: "codex", marks_end: true},
    if $name == "codex.user_prompt" then {kind: "prompt", time: $time}
    elif .["event.kind"] == "response.completed" and .input_token_count != null then
      {kind: "reply", model, time: $time, input_tokens: .input_token_count, output_tokens: .output_token_count},
      {kind: "end", time: $time}
    elif $name == "codex.tool_decision" or $name == "codex.guardian_probe_comparison" then
      {kind: "call", id: .call_id, name: logged_name, time: $time}
    elif $name == "codex.tool_result" then
      {kind: "call", id: .call_id, name: logged_name, args: .arguments, result: .output, time: $time, duration_ms,
       status: (if .success == "false" or .success == false then "error" else (.output | exit_status) // "ok" end)},
      # The agents of one process share the counter.
      {kind: "number", of: "results", number: .tool_result_seq, from: 1,
       shared: (.tool_name == "spawn_agent" or (.agent_name // "/root") != "/root")}
    else empty end;

# Standard output tells of what was done, not of the calls: it has no tool names, and leaves some calls out.
def item_call:
  if .type == "command_execution" then {name: .type, args: {command}}
  elif .type == "file_change" then {name: .type, args: {changes}}
  elif .type == "web_search" then {name: .type, args: {query}}
  elif .type == "mcp_tool_call" then {name: .tool, args: .arguments}
  elif .type == "collab_tool_call" then {name: .tool, args: {prompt}}
  else empty end;

def stdout_events:
  def session: {kind: "session", source: "stdout"};
  .type as $type
  | if $type == "item.completed" and .item != null then
      session,
      (.item | {kind: "number", number: (.id | after("item_"))},
               (item_call as $call
                | {kind: "call", id, name: $call.name, args: $call.args, result: .aggregated_output,
                   status: (if .status == "failed" or .status == "declined" then "error" else "ok" end)}))
    elif $type == "item.started" and .item != null then
      session, (.item | {kind: "number", number: (.id | after("item_"))}, {kind: "call", id, name: item_call.name})
    elif $type == "thread.started" and .thread_id != null then
      {kind: "session", id: .thread_id, source: "stdout", name: "codex", marks_end: true, sketch: true}, {kind: "start"}
    elif $type == "turn.started" then session, {kind: "prompt"}
    elif $type == "turn.completed" or $type == "turn.failed" then
      session,
      {kind: "end", failed: ($type == "turn.failed"), input_tokens: .usage.input_tokens, output_tokens: .usage.output_tokens}
    elif $type == "item.updated" or ($type == "error" and only_keys(["type", "message"])) then session
    else empty end;

# A session file has no status for a call, so other failures are known by Codex's own words.
def is_refusal:
  type == "string"
  and (startswith("unsupported call: ") or startswith("unsupported custom tool call: ")
       or startswith("failed to parse function arguments") or startswith("unable to ") or startswith("aborted")
       or startswith("apply_patch verification failed") or startswith("patch rejected")
       or startswith("exec command rejected") or startswith("exec_command failed") or startswith("write_stdin failed"));

def item_events($time):
  if .type == "function_call" then
    {kind: "call", id: .call_id, name: (.namespace as $namespace | .name | qualified($namespace)),
     args: .arguments, time: $time,
     starts_agent: (if .name == "spawn_agent" then "default" else null end)}
  elif .type == "custom_tool_call" then {kind: "call", id: .call_id, name, args: (.input | keep_text), time: $time}
  elif .type == "local_shell_call" then {kind: "call", id: .call_id, name: "local_shell", args: .action, time: $time}
  elif .type == "tool_search_call" then {kind: "call", id: .call_id, name: "tool_search", args: .arguments, time: $time}
  # The provider ran it.
  elif .type | endswith("_call") then
    {kind: "call", id, name: (.type | before("_call")), args: (.action // {}), time: $time, status: "unset"}
  elif .type | endswith("_output") then
    {kind: "result", id: .call_id, result: .output, time: $time,
     thread: (.output | if type == "string" and startswith("{\"agent_id\":") then (decode | .agent_id) else null end),
     status: (.output | if type == "array" then .[0].text else . end | exit_status // if is_refusal then "error" else "unset" end)}
  else empty end;

def file_header:
  [.source | objects | .subagent | objects | .thread_spawn][0] as $spawn
  | {kind: "session", source: "transcript", name: "codex", marks_end: true}
    + if $spawn == null then {id}
      else {id: (.session_id // $spawn.parent_thread_id), thread: .id, agent: ($spawn.agent_role // "default")} end;

def file_events:
  .timestamp as $time
  # A forked file repeats its parent's header further down.
  | if .type == "session_meta" and (.ordinal // 0) == 0 then (.payload | file_header), {kind: "start"}
    else {kind: "session", source: "transcript"} end,
    {kind: "number", number: .ordinal},
    if .type == "response_item" then
      (.payload | item_events($time)),
      # Versions from before lines were numbered may have no mark of a turn's end.
      (select(.ordinal == null and .payload.role == "assistant") | {kind: "end", time: $time})
    elif .type == "token_usage_record" then
      .payload | {kind: "reply", id: .response_id, model, time: $time,
                  input_tokens: .usage.input_tokens, output_tokens: .usage.output_tokens}
    elif .type == "event_msg" then
      .payload
      | if .type == "task_started" or .type == "user_message" then {kind: "prompt", time: $time}
        elif .type == "task_complete" then {kind: "end", last: true, time: $time, failed: (.error != null)}
        elif .type == "item_completed" and .item.type == "McpToolCall" and .item.status == "failed" then
          {kind: "result", id: .item.id, status: "error", time: $time}
        elif .type == "turn_aborted" then {kind: "end", time: $time, failed: true}
        else empty end
    else empty end;

def is_file:
  .payload != null and .timestamp != null and (.type | type) == "string"
  and (.ordinal != null or (.type | . == "response_item" or . == "event_msg" or . == "session_meta"
                                    or . == "turn_context" or . == "compacted" or . == "world_state"));

def events:
  if .attributes != null then
    select(.attributes | (.["conversation.id"] // .thread_id) != null and (.["event.name"] // "" | startswith("codex.")))
    | log_events
  elif .type == null then empty
  elif is_file then file_events
  else stdout_events end;
