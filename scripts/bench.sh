#!/usr/bin/env bash
# The benchmark. It needs jq, gzip, zstd and GNU time, and about 3 GB of temporary space.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/python-env.sh
python_env bench chdb duckdb grpcio
cargo build --release --locked --quiet
PATH="$PWD/target/release:$PATH" python scripts/bench/main.py "$@"
