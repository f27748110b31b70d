# Runs under tg-collect, which sets the endpoint. $1 is the folder of the two programs.
post() { curl --silent --show-error --fail --json @- "$OTEL_EXPORTER_OTLP_ENDPOINT/v1/$1"; }
gate() { post ack < expected.ndjson > ack.json && tg-gate --expect expected.ndjson --ack ack.json "$@"; }

python "$1/tool_host.py" local.json
tg-reduce local.json | tg-fp > local.ndjson
tg-fp --manifest local.ndjson > expected.ndjson

echo "The tool process left before its last flush:"
status=0
gate --format text --quiet --receipts receipts.ndjson || status=$?
[ "$status" = 2 ]
lost=$(sed -n 's/.*"span_id":"\([0-9a-f]*\)","name":"run_tests".*/\1/p' local.ndjson)
grep -qF "\"missing\":[\"$lost\"]" receipts.ndjson

echo "After a resend with the same ids:"
tg-fp --otlp local.ndjson | while read -r request; do post traces <<< "$request" > /dev/null; done
gate --format text --quiet
tg-reduce collector.jsonl | tg-gate --expect expected.ndjson --pass | tg-diff local.ndjson --allow dangling_link
