# What holds for every span, whichever convention it follows.

# MLflow JSON-quotes every string attribute.
def run_id: .attributes["run.id"] // .attributes["run_id"] | unquote;
def case: .attributes["test.case.name"] // .attributes["case.id"] | unquote;
def default_run_id: .resource["run.id"] // .resource["run_id"];
def default_case: .resource["test.case.name"] // .resource["case.id"];

def status: if .attributes["error.type"] != null and .status.code == 0 then "error" else null end;
def seq: .attributes["tool.seq"];
def tool_fingerprint: .attributes["tool_fingerprint"];
def result_fingerprint: .attributes["result_fingerprint"];
def link_request_id: .attributes["remote_request_id"] // .attributes["gen_ai.response.id"];

# Written by `tg-fp --otlp`.
def is_resend: .scope == "tracegate";
def span_id: .attributes["tracegate.span_id"];
def args_state: .attributes["tracegate.args_state"];
def rules: .attributes["tracegate.rules"];
def gap: .attributes["tracegate.gap"];

def placeholders: ["[REDACTED]"];
