#!/usr/bin/env bash
# Installs the wheel in a clean environment, and takes a Pydantic AI suite from recording to a caught regression.
# Then runs the tests of the Python package and of the Vitest recipe against the same installation.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/python-env.sh
source scripts/expect.sh

# The dev profile shares its build with `cargo test`; a release build would take minutes more.
rm -rf target/wheels target/python/wheel target/pytest-suite
python_env wheel pip
pip wheel --quiet --no-deps --config-settings build-args="--profile dev" --wheel-dir target/wheels .
python_env wheel target/wheels/tracegate-*.whl pytest pydantic-ai-slim
for tool in tg-{reduce,fp,gate,diff,collect,golden,drift,show}; do
    expect 0 "^$tool " "target/python/wheel/bin/$tool" --version
done

cp -r fixtures/pytest-suite target/pytest-suite
(
    cd target/pytest-suite
    SEED=1 expect 0 "15 runs written" pytest --tracegate good.jsonl --tracegate-trials 5
    expect 0 "" tg-golden golden good.jsonl
    SEED=2 expect 0 "3 passed" pytest --tracegate night.jsonl
    expect 0 "3 unchanged" tg-diff golden night.jsonl
    SEED=3 FAULT=wrong_amount expect 0 "3 passed" pytest --tracegate night.jsonl
    expect 1 "issue_refund.*amount_cents" tg-diff golden night.jsonl --format text
)

python_env wheel anyio pytest-asyncio pytest-rerunfailures pytest-xdist
pytest --quiet --numprocesses 2
scripts/node/check.sh
