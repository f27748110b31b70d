# LangSmith's runs, which are spans: one a record, nested under "child_runs", or in the API's list under "runs".
# They get the attributes of LangSmith's OpenTelemetry export.

def own_id: .id // .run_id;
def is_run: .run_type != null and own_id != null;
def reads: is_run or (.runs | type == "array" and (.[0] | is_run));

def partial: .cursors | (.next // .prev) != null;

# Hidden content is an empty object, which the convention knows as text.
def body: if only_keys([]) then "{}" else . end;
# Some LangChain versions record a call's arguments as one Python text.
def arguments: if only_keys(["input"]) and (.input | type == "string" and startswith("{'")) then .input else body end;
def answered_id: (.outputs.output.tool_call_id)? // null;
def text: if type == "string" then . else null end;

# A root lists the runs beneath it. An empty span under each makes the loss of one a missing parent.
def witnesses: select(.parent_run_id == null) | own_id as $trace_id | .child_run_ids[]? | {$trace_id, parent_id: .};

def spans:
  if is_run then . else .runs[] end | descend("child_runs")[]
  | ((.extra | decode | objects) // {}) as $extra
  | (($extra.metadata // .metadata // .custom_metadata | decode | objects) // {}) as $metadata
  | (.run_type == "tool") as $is_tool
  | witnesses,
    {trace_id: (.trace_id // own_id), span_id: own_id, parent_id: (.parent_run_id | text), name, start_time, end_time,
     status: (if (.error | text // "") != "" or .status == "error" then "error" else "ok" end),
     attributes: (
       {"langsmith.span.kind": .run_type,
        "langsmith.trace.name": .name,
        "gen_ai.tool.name": (if $is_tool then .name else null end),
        "gen_ai.tool.call.id": (if $is_tool then $extra.tool_call_id // answered_id // $metadata.lc_tool_call_id else null end),
        "gen_ai.prompt": (.inputs | decode | if $is_tool then arguments else body end),
        "gen_ai.completion": (.outputs | body),
        "gen_ai.request.model": $metadata.ls_model_name,
        "gen_ai.usage.input_tokens": .prompt_tokens,
        "gen_ai.usage.output_tokens": .completion_tokens,
        # An experiment has one trace for each example of its data set.
        "case.id": (.reference_example_id | text),
        "tracegate.gap": (if .status == "pending" or (.end_time // .outputs // .error // .status) == null then "unfinished" else null end)}
       + ($metadata | pick_keys(["run.id", "test.case.name", "case.id"]))
       + ({"langsmith.metadata": $metadata} | flatten_keys("")))};
