"""Records test suites for the tracegate tools, which do all the judging.

pytest imports this package in every session, so importing it must not import OpenTelemetry.
The span processor is `tracegate.seal.SealProcessor`.
"""
