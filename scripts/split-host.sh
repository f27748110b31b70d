#!/usr/bin/env bash
# Hold, resend, ready: the split-host loop with the real Python SDK, on loopback.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/python-env.sh
python_env sdk opentelemetry-sdk opentelemetry-exporter-otlp-proto-http
cargo build --locked --quiet
PATH="$PWD/target/debug:$PATH"
here="$PWD/scripts/split_host"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"
tg-collect --out collector.jsonl -- bash -euo pipefail "$here/loop.sh" "$here"
