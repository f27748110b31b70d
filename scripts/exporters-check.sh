#!/usr/bin/env bash
# tg-collect with the real Python exporters, over gRPC and HTTP, on loopback.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/python-env.sh
python_env exporters "opentelemetry-api>=1.46" opentelemetry-distro opentelemetry-exporter-otlp-proto-{grpc,http}
cargo build --locked --quiet
PATH="$PWD/target/debug:$PATH"
agent="$PWD/scripts/exporters/agent.py"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"
echo 'se,s%a=me' > token

# check CALLS SETTING...: every call and the log event arrive, and the run is complete.
check() {
    local calls=$1
    shift
    echo "$calls calls with $*"
    env "$@" timeout 120 tg-collect --token-file token -- opentelemetry-instrument python "$agent" "$calls" \
        > dump.jsonl 2> said || { cat said; false; }
    [ "$(tg-reduce --quiet dump.jsonl | grep -c '"kind":"tool"')" = "$calls" ]
    grep -q '"eventName":"agent.finished"' dump.jsonl
    tg-gate --quiet dump.jsonl > /dev/null
}

for protocol in grpc http/protobuf; do
    # More spans at once than the SDK's own queue holds.
    check 10000 OTEL_EXPORTER_OTLP_PROTOCOL=$protocol
    [ "$(wc -l < said)" = 1 ]
    # Metrics are refused in a way that is not retried, so the SDK complains once.
    check 3 OTEL_EXPORTER_OTLP_PROTOCOL=$protocol OTEL_EXPORTER_OTLP_COMPRESSION=gzip OTEL_METRICS_EXPORTER=otlp
    [ "$(wc -l < said)" -le 2 ]
done
