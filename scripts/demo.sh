#!/usr/bin/env bash
# Recorded nights of a support agent's test suite: learn, a good night, a regression, lost spans, and drift.
set -euo pipefail
cd "$(dirname "$0")/.."
if ! command -v tg-golden > /dev/null; then
    cargo build --locked
    PATH="$PWD/target/debug:$PATH"
fi
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cp fixtures/suite/* "$work"
cd "$work"
mkdir good
mv good-[0-4].jsonl.zst good

# Shows a command and what it prints, and checks its exit status.
step() {
    local title=$1 expected=$2 status=0
    shift 2
    printf '\n# %s\n> %s\n' "$title" "$*"
    "$@" --format text --quiet || status=$?
    [ "$status" = "$expected" ]
}

step "Learn from five good nights what is noise" 0 tg-golden golden/ good/
step "A new good night passes" 0 tg-diff golden/ good-5.jsonl.zst
step "A wrong refund is caught" 1 tg-diff golden/ bad-wrong_amount.jsonl.zst --show-values
step "Lost spans are held, and the agent is not blamed" 2 tg-diff golden/ loss-hardexit.jsonl.zst
step "What moved by more than the agent's own noise?" 1 tg-drift good/ bad-skip_verify.jsonl.zst
