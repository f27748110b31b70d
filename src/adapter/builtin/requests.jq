# For a tool loop that has model spans only: what the model asks for are the calls.

# A reply that is not known holds the run, but LlamaIndex also has model spans that only prepare or wrap a request.
def requests_are_calls:
  .scope != "openinference.instrumentation.llama_index"
  or (.attributes["llm.output_messages.0.message.role"] // .attributes["llm.token_count.completion"]) != null;
# A call that does have a span would count twice.
def is_tool: false;
