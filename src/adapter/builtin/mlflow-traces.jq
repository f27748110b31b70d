# MLflow's traces: Trace.to_json(), a row of search_traces(), the traces.json artifact, or the API's
# reply under "trace" or "traces". The spans have the attributes of MLflow's convention already.

def own_spans: .spans // .data.spans;
def own_id: .context.span_id // .span_id;
# A span with a resource was exported through OpenTelemetry, and is for flat.
def is_trace: own_spans[0] | own_id != null and .resource == null and (.attributes | to_attributes)["mlflow.traceRequestId"] != null;
def parent_id: .parent_span_id // .parent_id // "";
def traces: (.traces | arrays | .[]) // (.trace | objects) // .;
def reads: first(traces | is_trace);

def partial: (.next_page_token // "") != "";

def spans:
  traces
  | (.info // .trace_info // .) as $info
  | ($info.trace_metadata // $info.request_metadata | to_attributes) as $metadata
  | ($info.tags | to_attributes | pick_keys(["run.id", "test.case.name", "case.id"])) as $named_ids
  | own_spans as $spans
  | ($metadata["mlflow.trace.sizeStats"] | decode | (objects | .num_spans) // 1) as $stated_count
  | ($named_ids + {"mlflow.trace.session": $metadata["mlflow.trace.session"]}
     + if $spans[$stated_count - 1] == null then {"tracegate.gap": "missing_event"} else {} end) as $of_trace
  # The root comes last, as from an exporter, so that the rows come in call order.
  | ($spans[] | select(parent_id != "")), ($spans[] | select(parent_id == ""))
  | parent_id as $parent_id
  | {trace_id: (.context.trace_id // .trace_id | after("tr-") // .), span_id: own_id, $parent_id,
     name, kind, events,
     start_ns: .start_time_unix_nano, end_ns: .end_time_unix_nano, start_time, end_time,
     status: (.status // {code: .status_code, message: .status_message}),
     attributes: (if $parent_id == "" then $of_trace + (.attributes | to_attributes) else .attributes end)};
