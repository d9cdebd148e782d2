"""A position and its query as opaque text."""

import base64
import json


def encode(position, query):
    return base64.urlsafe_b64encode(json.dumps([*position, query]).encode()).decode().rstrip("=")


def decode(cursor, query):
    try:
        time, event_id, its_query = json.loads(base64.urlsafe_b64decode(cursor + "=="))
    except (TypeError, ValueError) as error:
        raise ValueError("the cursor is corrupt") from error
    if its_query != query or not isinstance(time, int) or not isinstance(event_id, str):
        raise ValueError("the cursor belongs to another query")
    return time, event_id
