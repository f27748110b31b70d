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
def as_object: decode | if type == "object" then . else null end;
def text: if type == "string" then . else null end;

# A root lists the runs beneath it. An empty span under each makes the loss of one a missing parent.
def witnesses($trace_id): select(.parent_run_id == null) | (.child_run_ids // .direct_child_run_ids)[]? | {$trace_id, parent_id: .};

# A run's dotted order starts with the time and the id of its root. Without that, the best guess is the parent.
def trace_id: .trace_id // (.dotted_order | text | after("Z") | before(".") // .) // (.parent_run_id | text) // own_id;

def content($extra; $metadata):
  if .run_type == "tool" then
    {"langsmith.span.kind": "tool", "gen_ai.tool.name": .name,
     "gen_ai.tool.call.id": ($extra.tool_call_id // $metadata.lc_tool_call_id // answered_id),
     "gen_ai.prompt": (.inputs | decode | arguments), "gen_ai.completion": (.outputs | body)}
  elif .run_type == "llm" then
    {"langsmith.span.kind": "llm", "gen_ai.request.model": $metadata.ls_model_name,
     "langsmith.metadata.ls_structured_output_format": $metadata.ls_structured_output_format,
     "gen_ai.usage.input_tokens": .prompt_tokens, "gen_ai.usage.output_tokens": .completion_tokens,
     "gen_ai.prompt": (.inputs | body), "gen_ai.completion": (.outputs | body)}
  else {"langsmith.span.kind": .run_type, "gen_ai.prompt": .inputs, "gen_ai.completion": .outputs} end;

def case_and_gap:
  # An experiment has one trace for each example of its data set.
  (.reference_example_id | if type == "string" then {"case.id": .} else null end)
  + if .status == "pending" or (.end_time // .outputs // .error // .status) == null then {"tracegate.gap": "unfinished"} else null end;

def view($trace_id):
  (.extra | as_object) as $extra
  | ($extra.metadata // .metadata // .custom_metadata | as_object) as $metadata
  | {$trace_id, span_id: own_id, parent_id: (.parent_run_id | text), name, start_time, end_time,
     status: (if (.error | . != null and type == "string" and . != "") or .status == "error" then 2 else 1 end),
     attributes: (content($extra; $metadata) + case_and_gap
                  + ($metadata | pick_keys(["run.id", "test.case.name", "case.id"]))
                  + ({"langsmith.metadata": $metadata} | flatten_keys("")))};

def spans:
  if is_run then . else .runs[] end
  | trace_id as $outer_id
  | if .child_runs == null then . else descend("child_runs")[] end
  | (.trace_id // $outer_id) as $trace_id
  | witnesses($trace_id), view($trace_id);
