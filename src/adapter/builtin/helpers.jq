# Definitions that every adapter and every flag may call.

def operation: .attributes["gen_ai.operation.name"];

# The keyword arguments of a Python call that was recorded as {args, kwargs}. Positional
# arguments have no names, so a call that has some keeps both parts.
def python_call:
  if .kwargs != null and only_keys(["args", "kwargs", "sanitize_inputs_outputs"]) then
    if (.args // []) == [] then .kwargs else {args, kwargs} end
  else . end;

# A requested call, as OpenAI or LangChain spell it.
def requested_call: {name: (.function.name // .name), call_id: (.call_id // .id),
                     args: (.function.arguments // .arguments // .args // .input)};

# The calls in a model's response: OpenAI's two APIs, Anthropic's, LangChain's, or a bare message.
def requested_in_response:
  objects
  | (.choices[]?.message, (.generations[]?[]?.message | .kwargs // .), . | .tool_calls[]?),
    (.output[]?, .content[]? | objects | select(.type == "function_call" or .type == "tool_use"))
  | requested_call;

# The parts of GenAI messages that are calls for the agent to run.
def tool_call_parts: decode | .[]?.parts[]? | select(.type == "tool_call" and .builtin != true);

# The attributes of each event of that name.
def event($wanted): .events[] | select(.name == $wanted) | .attributes;

# Whether a model's reason to stop is that it wants tools run.
def is_tool_use: mentions("tool_call") or mentions("tool-calls") or mentions("tool_use") or . == "function_call";

# Whether a span ended with an exception of that class. The first test lets spans without events skip the rest.
def raised($class): .events != [] and ([event("exception") | .["exception.type"], .["exception.message"]] | mentions($class));

# Whether the input of a LangGraph graph is the command to take up an interrupted run.
def is_resume_command:
  mentions("resume")
  and (mentions("Command(resume") or ([decode | objects | .input // .inputs // . | select(only_keys(["graph", "update", "resume", "goto"])) | .resume] | . != [] and . != [null]));

# Whether the output of a LangChain agent's model node holds structured output.
def has_structured_response:
  mentions("structured_response")
  and (after("\"structured_response\":") | . != null and (startswith("null") or startswith(" null") | not));

# The list of messages in the input of an agent or a graph.
def messages_in_input: decode | (objects | .inputs // . | objects | .messages // .prompt) // . | arrays;

# Whether messages end with the answer to a call, so that an agent given them goes on with an earlier turn.
def ends_with_answer: mentions("tool") and [messages_in_input | .[-1] | objects | .kwargs // . | .role // .type] == ["tool"];

# Whether the input of a LangGraph graph takes up a turn that began before it.
def resumes_graph: is_resume_command or (mentions("tool_call_id") and ends_with_answer);

# The status that Jaeger and Zipkin carry in a map of tags.
def status_in_tags:
  {code: (.["otel.status_code"] // if .error != null and .error != false and .error != "false" then 2 else 0 end),
   message: .["otel.status_description"]};
