"""A position as opaque text, with a checksum that also ties it to its query."""

import hashlib
import json


def encode(position, query):
    checksum = hashlib.sha256(json.dumps([position, query]).encode()).hexdigest()
    return f"{json.dumps(position).encode().hex()}-{checksum}"


def decode(cursor, query):
    if isinstance(cursor, str):
        position = json.loads(bytes.fromhex(cursor.partition("-")[0]))  # or raises ValueError
        # Only the very text that was issued counts, not another spelling of it.
        if encode(position, query) == cursor:
            return tuple(position)
    raise ValueError("the cursor is corrupt, or belongs to another query")
