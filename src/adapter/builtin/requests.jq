# For a tool loop that has model spans only: what the model asks for are the calls.

def requests_are_calls: true;
# A call that does have a span would count twice.
def is_tool: false;
