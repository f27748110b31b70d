#!/usr/bin/env bash
# Runs the Spark recipe in local mode, and compares its verdicts with one process's. It needs Java 17.
# Usage: spark-check.sh [DUMP...], for dumps with one request a line.
set -euo pipefail
[ $# -gt 0 ] || set -- "$(dirname "$0")"/../fixtures/lost-flush/*exported.jsonl
mapfile -t dumps < <(realpath "$@")
cd "$(dirname "$0")/.."
source scripts/python-env.sh
python_env spark pyspark
cargo build --release --locked --quiet
PATH="$PWD/target/release:$PATH"
recipe="$PWD/scripts/spark_reduce.py"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

cat "${dumps[@]}" > whole
split -n l/7 whole part-
SPARK_LOCAL_IP=127.0.0.1 spark-submit --master 'local[2]' --conf spark.ui.enabled=false \
    "$recipe" spark 4 "$PWD"/part-* 2> spark.log || { tail -n 30 spark.log; exit 1; }
tg-reduce part-* | tg-fp > single
verdicts() {
    tg-gate "$1" || [ $? = 2 ]
    tg-diff single "$1" || [ $? = 2 ]
}
cmp <(verdicts single) <(verdicts spark)
echo "Spark's receipts and verdicts equal those of one process."
