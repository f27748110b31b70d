# Lists of messages, as OpenAI's two APIs, Anthropic, Gemini and Inspect spell them, and Inspect's JSON logs.

def holds_failure: type == "object" and (.isError == true or .is_error == true);

def says_failure: if type == "string" then mentions("rror") and (decode | holds_failure) else holds_failure end;

def result_status:
  if (.is_error // .isError) == true or (.error // "") != "" or (.status | . == "error" or . == "failed")
     or (.content // .output | if type == "array" then .[0] | type == "object" and (.text | says_failure) else says_failure end)
  then "error" else "ok" end;

# A function with no parameters may be sent empty text.
def text_args: .arguments | if . == "" then {} else . end;

# Inspect gives {} for arguments that did not parse, and keeps long texts elsewhere.
def inspects_args_state:
  if .parse_error != null then "unparsed" elif .arguments | mentions("attachment:") then "redacted" else null end;

def tool_call:
  if (.function | type) == "object" then {kind: "call", id, name: .function.name, args: (.function | text_args)}
  elif .custom != null then {kind: "call", id, name: .custom.name, args: (.custom.input | keep_text)}
  else {kind: "call", id, name: (.function // .name), args: (.arguments // .args), args_state: inspects_args_state} end;

# A call in a spelling that is not known here must not pass for no call.
def unread_calls:
  {kind: "unread", within: ., except: "content parts function_call",
   words: "toolcall tooluse toolinvocation functioncall"};
def sounds_like_a_call: mentions("tool") or mentions("call") or mentions("function");

# A block of Anthropic's, or a part of Gemini's.
def block_events:
  .type as $type
  | if $type == "text" then empty
    elif $type == "tool_use" and .tool_type == null then {kind: "call", id, name, args: .input}
    elif $type == "tool_result" then {kind: "result", id: .tool_use_id, result: .content, status: result_status}
    # The provider ran these itself.
    elif $type == "server_tool_use" or $type == "mcp_tool_use" then {kind: "call", id, name, args: .input}
    elif .tool_use_id != null then
      {kind: "result", id: .tool_use_id, result: .content,
       status: (if .content | type == "object" and .error_code != null then "error" else result_status end)}
    elif $type == "tool_use" then {kind: "call", id, name, args: .arguments, result, status: result_status}
    elif (.functionCall // .function_call) != null then
      .functionCall // .function_call | {kind: "call", id, name, args: (.args // {})}
    elif (.functionResponse // .function_response) != null then
      .functionResponse // .function_response
      | {kind: "result", id, name, result: .response,
         status: (.response | if type == "object" and (.error != null or holds_failure) then "error" else "ok" end)}
    elif (.executableCode // .executable_code) != null then
      {kind: "call", name: "code_execution", args: (.executableCode // .executable_code), status: "unset"}
    elif ($type | sounds_like_a_call) or .tool_name != null then {kind: "unread"}
    else unread_calls end;

def blocks: (.content, .parts) | if type == "array" then .[] | objects else objects end;

# Some models write their calls as text, and some stores keep blocks as text.
def has_call_in_text:
  .content | type == "string" and mentions("tool_")
  and (mentions("<tool_call>") or (startswith("[{") and mentions("\"tool_use\"")));

# An item of OpenAI's Responses API that is no message.
def item_events:
  if .type == "function_call" then {kind: "call", id: (.call_id // .id), name, args: text_args}
  elif .type == "custom_tool_call" then {kind: "call", id: .call_id, name, args: (.input | keep_text)}
  elif .type | endswith("_call_output") then {kind: "result", id: (.call_id // .id), result: .output, status: result_status}
  elif .type | endswith("_call") then
    # Without a call id the provider ran it, and no output follows.
    {kind: "call", id: (.call_id // .id), name: (.name // (.type | before("_call"))),
     args: (.arguments // .action // .operation // pick_keys(["queries", "code"])), result: .output,
     status: (if .call_id == null then result_status else null end)}
  else empty end;

def is_item: .type | type == "string" and (endswith("_call") or endswith("_call_output") or . == "reasoning"
                                           or . == "item_reference" or startswith("mcp_"));
def is_message:
  type == "object"
  and if .role == null then is_item and (.id // .call_id // .summary // .approval_request_id) != null
      else (.content // .parts // .tool_calls // .function_call // .tool_call_id) != null or .role == "assistant" end;

def reply:
  if .usage == null then {kind: "reply", model}
  else {kind: "reply", model, input_tokens: (.usage | .input_tokens // .prompt_tokens),
        output_tokens: (.usage | .output_tokens // .completion_tokens)} end;

def is_prompt: .role | . == "user" or . == "system" or . == "developer" or . == "human";

def message_events:
  if .role | . == "tool" or . == "function" or . == "ipython" then
    if .parts != null then .parts[] | objects | block_events
    else {kind: "result", id: (.tool_call_id // .tool_call_ids[0]), name: (.name // .function // .tool_name),
          result: .content, status: result_status} end
  elif .role != null then
    (.tool_calls | decode // []) as $calls
    | if is_prompt then {kind: "prompt"}
      elif .role != "assistant" and (.role | sounds_like_a_call) then {kind: "unread"}
      else reply, if $calls[0] != null then empty elif has_call_in_text then {kind: "unread"} else unread_calls end end,
      ($calls[] | tool_call),
      (.function_call // empty | {kind: "call", name, args: .arguments}),
      (blocks | block_events)
  elif is_item then item_events
  else {kind: "unread"} end;

def as_oracle:
  decode
  | if type == "boolean" then . elif type == "number" then . >= 0.999999
    elif . == "C" or . == "True" or . == "pass" then true
    elif . == "I" or . == "P" or . == "N" or . == "False" or . == "fail" then false
    else null end;

def list: .messages // .traj // .contents | decode;

# A logged request has its reply beside it.
def messages_and_reply:
  list[], (., (.response | objects) | .choices // .candidates | arrays | .[0] | objects | .message // .content | objects);

def list_events:
  # With no reply it is a request, or a trial whose messages were lost in a crash.
  ([first(messages_and_reply | select(is_prompt | not) | true)] == []) as $has_no_reply
  | {kind: "session", source: "messages", name: "messages", extent: "whole", digest: ., marks_end: $has_no_reply,
     model: (.model | if type == "string" then . else null end), case: (.case // .task_id),
     passed: (if .passed != null then .passed else .reward end | as_oracle)},
    (messages_and_reply | message_events);

# A trace store's record may have messages too, beside its spans.
def has_list:
  (.case // .task_id) as $case
  | (list | type == "array" and if .[0] == null then $case != null else .[0] | is_message end)
    and (.spans // .observations // .span_id // .spanId // .run_type) == null;

# One run for each sample and epoch. It passed if every scorer says so.
def inspect_events:
  .eval as $eval | .samples[]?
  | [.scores[]?.value | as_oracle | select(. != null)] as $scores
  | {kind: "session", source: "messages", name: $eval.task, extent: "whole", model: $eval.model,
     digest: [$eval.run_id, $eval.task_id, .id, .epoch], case: "\($eval.task)/\(.id)",
     passed: (if $scores == [] then null else [$scores[] | select(not)] == [] end)},
    # The calls of sub-agents, and those that were compacted away, are only among the events.
    if ([.events[]? | select(.event == "tool") | 1] | length) > ([.messages[].tool_calls[]? | 1] | length)
    then .events[] | select(.event == "tool")
         | {kind: "call", id, name: .function, args: .arguments, args_state: inspects_args_state, result,
            time: .timestamp, status: result_status}
    else .messages[] | message_events end,
    {kind: "end", failed: (.error != null)};

# An evaluation that did not run to its end lacks samples, which a run that is unfinished stands for.
def inspects_status:
  if .status | . == null or . == "success" then {}
  else {kind: "session", id: (.eval.run_id // .eval.task), source: "status", name: .eval.task, marks_end: true},
       {kind: "prompt"} end;

def events:
  if .attributes != null and .messages == null then empty
  elif has_list then list_events
  elif .eval | type == "object" and .task != null then inspects_status, inspect_events
  elif is_message then {kind: "session", source: "messages", name: "messages", extent: "item", digest: .}, message_events
  else empty end;
