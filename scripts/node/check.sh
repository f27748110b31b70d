#!/usr/bin/env bash
# Tests the Vitest recipe: its runs are proven, a skipped call or a failed test is a change, and a lost span is a hold.
# The tools must be on PATH.
set -euo pipefail
cd "$(dirname "$0")/../.."
source scripts/expect.sh
mkdir -p target/node
cp scripts/node/*.mjs scripts/node/package.json target/node
cd target/node
npm install --silent --no-audit --no-fund
rm -f ./*.jsonl

record() { tg-collect --out "$1" -- npx vitest run; }

expect 0 "2 passed" record good.jsonl
expect 0 '"case":"agent.test.mjs > refunds > small".*"seal"' tg-gate good.jsonl
expect 0 "2 passed" record again.jsonl
expect 0 "2 unchanged" tg-diff good.jsonl again.jsonl
SKIP=verify_identity expect 0 "2 passed" record skipped.jsonl
expect 1 "2 changed" tg-diff good.jsonl skipped.jsonl
LOSE=verify_identity expect 0 "2 passed" record lost.jsonl
expect 2 "short_of_seal" tg-diff good.jsonl lost.jsonl
EXPECT=other expect 1 "2 failed" record failed.jsonl
expect 1 "run_status" tg-diff good.jsonl failed.jsonl
