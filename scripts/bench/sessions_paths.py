"""Coding agents' records and lists of messages, against jq picking the same calls and results out of them.

jq only extracts. It pairs nothing and looks for no loss, so it has less to do.
"""

import json
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from harness import Bench, agree, report

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"
SESSION_ID = re.compile(
    rb'(?:session_id|sessionId|thread_id|session\.id|conversation\.id)"[^-]{1,30}?"([0-9a-f-]{36})"'
)

CLAUDE = """select(.type == "assistant" or .type == "user") | (.sessionId // .session_id) as $run | .message.content[]?
  | if .type == "tool_use" then {$run, id, name, args: .input}
    elif .type == "tool_result" then {$run, id: .tool_use_id, failed: .is_error} else empty end"""
LOGS = """.resourceLogs[].scopeLogs[].logRecords[].attributes
  | select(any(.[]; .key == "event.name" and .value.stringValue == "%s"))
  | map({(.key): (.value | .stringValue // .boolValue)}) | add | {name: .%s, args: (.%s | fromjson), success}"""
JQ = {
    "agents/claude-code/transcript.jsonl.zst": CLAUDE,
    "agents/claude-code/stdout.jsonl.zst": CLAUDE,
    "agents/claude-code/logs.jsonl.zst": LOGS % ("tool_result", "tool_name", "tool_input"),
    "agents/gemini-cli/transcript.jsonl.zst": """.toolCalls[]? | select(.status != "scheduled")
      | {id, name, args, status}""",
    "agents/gemini-cli/stdout.jsonl.zst": """if .type == "tool_use"
      then {id: .tool_id, name: .tool_name, args: .parameters}
      elif .type == "tool_result" then {id: .tool_id, status} else empty end""",
    "agents/gemini-cli/logs.jsonl.zst": LOGS % ("gemini_cli.tool_call", "function_name", "function_args"),
    "agents/codex/transcript.jsonl.zst": """select(.type == "response_item") | .payload
      | if .type == "function_call" then {id: .call_id, name, args: (.arguments | fromjson)}
        elif .type == "function_call_output" then {id: .call_id, failed: (.output | contains("exited with code 1"))}
        else empty end""",
    "agents/codex/stdout.jsonl.zst": """select(.type == "item.completed") | .item | select(.type == "command_execution")
      | {id, name: .type, args: {command}, status}""",
    "agents/codex/logs.jsonl.zst": LOGS % ("codex.tool_result", "tool_name", "arguments"),
    "messages/refunds.jsonl": """.task_id as $case | .messages[]
      | (.tool_calls[]? | {$case, id, name: .function.name, args: (.function.arguments | fromjson)}),
        (select(.role == "tool") | {$case, id: .tool_call_id, failed: .error}),
        (.content[]? | if .type == "tool_use" then {$case, id, name, args: .input}
                       elif .type == "tool_result" then {$case, id: .tool_use_id, failed: .is_error} else empty end)""",
}


def many_sessions(fixture: str, size: int) -> Iterable[bytes]:
    """A recording again and again, each time as another session."""
    stock = subprocess.run(["zstd", "-dcf", FIXTURES / fixture], capture_output=True, check=True).stdout
    found = SESSION_ID.search(stock)
    for number in range(size // len(stock) + 1):
        yield stock.replace(found[1], b"%036x" % number) if found else stock


def calls_in(output: Path) -> str:
    """The name and the arguments of each call, in any order."""
    with output.open("rb") as lines:
        rows = (json.loads(line) for line in lines if b'"args"' in line)
        return repr(sorted(json.dumps([row["name"], row["args"]]) for row in rows))


def sessions(bench: Bench) -> None:
    for fixture, program in JQ.items():
        # jq would take minutes on a dump of the full size.
        dump = bench.write("sessions.jsonl", many_sessions(fixture, bench.megabytes * 1_000_000 // 10))
        commands = [f"tg-reduce {dump}", f"jq -c -f {bench.write('sessions.jq', [program.encode()])} {dump}"]
        outputs = []
        for command in commands:
            bench.once(command)
            outputs.append(calls_in(bench.output))
        agree(fixture, *outputs)
        own, peer = bench.time(*commands)
        measured = f"{peer / own:.1f}x as fast as jq, {bench.peak_megabytes(commands[0]):.0f} MB"
        name = fixture.removeprefix("agents/").split(".")[0].replace("/", " ")
        report(f"{name}", measured)
