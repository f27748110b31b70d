"""The default fingerprint of tg-fp, for a producer to copy."""

import hashlib
import json


def whole_floats(value: object) -> object:
    if isinstance(value, dict):
        return {key: whole_floats(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [whole_floats(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53 else value


def tool_fingerprint(name: str, args: object) -> str:
    call = whole_floats({"name": name, "args": args})
    return hashlib.sha256(json.dumps(call, sort_keys=True, separators=(",", ":"), allow_nan=False).encode()).hexdigest()
