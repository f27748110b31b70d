#!/usr/bin/env bash
# Five recorded runs of one agent. The exporter lost the end of one, and another changed an argument.
set -u
cd "$(dirname "$0")/.."
if ! command -v tg-reduce > /dev/null; then
    cargo build --locked || exit
    PATH="$PWD/target/debug:$PATH"
fi
cd fixtures

echo "Is each trace complete?"
tg-reduce lost-flush/exported.jsonl | tg-fp |
    tg-gate --emitted <(tg-reduce lost-flush/emitted.jsonl) --format text --quiet
gate=$?

printf '\nDid the calls change after a model swap?\n'
rows() { tg-reduce lost-flush/exported.jsonl lost-flush/model-host.exported.jsonl | grep -E "$1"; }
rows 'run-(swap|drift)' | tg-diff <(rows run-base) --format text --quiet
diff=$?

[ "$gate" = 2 ] && [ "$diff" = 1 ]
