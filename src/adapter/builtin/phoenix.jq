# Arize Phoenix's spans: the client's get_spans(), the API's list under "data", or the records of
# get_spans_dataframe(). The attributes are OpenInference's, but may be nested or be columns.

def own_id: .context.span_id // .["context.span_id"];
def is_span: (.span_kind | type == "string") and own_id != null;
def listed: .data // .spans;
def reads: is_span or (listed | type == "array" and (.[0] | is_span));

def partial: .next_cursor != null;

# An empty cell of a table may be NaN.
def text: if type == "string" then . else null end;

def spans:
  if is_span then . else listed[] end
  | (if .attributes | type == "string" then {attributes: (.attributes | decode)} else . end | flatten_keys("attributes.")) as $attributes
  | {trace_id: (.context.trace_id // .["context.trace_id"]), span_id: own_id, parent_id: (.parent_id | text),
     name, start_time, end_time, events,
     status: (.status // {code: .status_code, message: (.status_message | text)}),
     # Phoenix takes the kind out of the attributes, and takes the metadata apart.
     attributes: ({"openinference.span.kind": (.span_kind | if . == "UNKNOWN" then null else . end),
                   metadata: ($attributes | flatten_keys("metadata."))} + $attributes)};
