# Spans in Amazon CloudWatch Logs, where Bedrock AgentCore keeps them: the replies of filter-log-events
# and get-query-results, and the console's JSON export. Their records may also come bare.

def is_log_record: .timeUnixNano != null and .body != null;
def messages:
  .["@message"]
  // (.events | arrays | .[] | select(.ingestionTime != null) | .message)
  // (.results | arrays | .[][] | select(.field == "@message") | .value);
def reads: is_log_record or first(messages) != null;

def partial:
  (.nextToken // .NextToken) != null
  or (.results != null and (.status != "Complete" or .results[(.statistics.recordsMatched // 1 | floor) - 1] == null));

# A log record that holds the arguments of a call becomes a child of the call's span.
def moved_arguments:
  (.body.input.messages[0].content | select(.role == "tool" and .id != null))? as $message
  | ($message.content | decode | objects) as $args
  | {traceId, parentSpanId: .spanId, span_id: "\(.spanId)-arguments",
     attributes: {"tracegate.supplied_args": {($message.id): $args}}};

def spans:
  if is_log_record then . else messages | decode end
  # Text that opens like JSON was cut, and is told as damage. Other text is a line of the agent's own log.
  | if type == "string" then select(startswith("{"))
    elif type != "object" then empty
    elif .startTimeUnixNano != null then . + {resource: .resource.attributes}
    else moved_arguments end;
