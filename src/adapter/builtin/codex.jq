# Codex's trace export, where a call is an event on a span. Its logs and session files are in codex-session.

def logged($name): [.events[].attributes | select(.["event.name"] == $name)][0];
# Two MCP servers may have tools of one name.
def qualified($namespace): if $namespace // "" | startswith("mcp") then "\($namespace)\(.)" else . end;
def tool_name: .tool_namespace as $namespace | .tool_name | qualified($namespace);
def outcome: logged("codex.tool_result");
def request: logged("codex.tool_call_received");

# Every span of Codex's has a `busy_ns`, and asking for it first spares all other spans the search.
def is_tool: .attributes["busy_ns"] != null and outcome != null;
def is_model:
  .attributes["busy_ns"] != null and (.attributes["codex.usage.total_tokens"] != null or request != null);
def is_agent: .name == "codex.turn_input";
def is_no_call: .attributes["busy_ns"] != null and .events[0] == null;

def conversation: .attributes["conversation.id"] // (outcome // request)["conversation.id"];
def name: outcome | tool_name;
def call_id: outcome.call_id;
def status: outcome.success | if . == null then null elif . == "false" or . == false then "error" else "ok" end;
def requested: request | if . == null then null else {name: tool_name, call_id} end;

def span_events:
  conversation as $id | outcome
  | if $id == null then null
    else [{kind: "session", id: $id, source: "traces"},
          # The agents of one process share the counter.
          {kind: "number", of: "results", number: .tool_result_seq, from: 1, shared: (.tool_name == "spawn_agent")}] end;

def capture_hint: "set otel.exporter in config.toml, and read the logs or the session file along with the traces";
