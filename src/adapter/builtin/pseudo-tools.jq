# Names that a model asks for although no tool of the agent runs. A closing * stands for any ending.
# These hold for every producer, and for rows that were stored before the list had them.

def request_kinds:
  {output: ["final_answer", "final_result", "final_result_*", "set_model_response", "structured_output",
            "StructuredOutput", "json", "json_tool_call"],
   # OpenInference gives a hand-off of OpenAI Agents a span, named "handoff to" and the agent.
   handoff: ["transfer_to_*", "transfer_back_to_*", "handoff_to_*", "handoff to *", "transfer_task_to_*"],
   # The hosted tools of OpenAI's Responses API, which instrumentations name after the item's type.
   provider: ["web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call"]};

# The exceptions: Google ADK runs its hand-off as a tool, so a span is due.
def with_spans: {handoff: ["transfer_to_agent"]};

# Anthropic marks the calls that it runs itself by their ids, whatever an instrumentation makes of the rest.
def kinds_by_call_id: {provider: ["srvtoolu_*", "mcptoolu_*"]};
