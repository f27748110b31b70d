# Every span is a call, named after the span.

def is_tool: true;
def name: .name;
