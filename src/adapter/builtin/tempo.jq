# Grafana Tempo's query API, which puts an OTLP request under "trace". This sees the members beside it.

def partial: .status | . == "PARTIAL" or . == "partial" or . == 1;
