"""One run of many quick tool calls and one log event. `opentelemetry-instrument` sets up the SDK."""

import sys

from opentelemetry import logs, metrics, trace


def main() -> None:
    tracer = trace.get_tracer("agent")
    with tracer.start_as_current_span("agent", attributes={"run.id": "run"}):
        for number in range(int(sys.argv[1])):
            attributes = {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": "search",
                "gen_ai.tool.call.arguments": f'{{"page": {number}}}',
            }
            tracer.start_span("execute_tool search", attributes=attributes).end()
        logs.get_logger("agent").emit(event_name="agent.finished")
    metrics.get_meter("agent").create_counter("runs").add(1)


if __name__ == "__main__":
    main()
