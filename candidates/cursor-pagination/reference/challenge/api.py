"""The endpoint. A handler takes the parsed query string, and returns a status and a body."""


def get_events(log, query):
    try:
        limit = read_limit(query["limit"]) if "limit" in query else None
        found = log.list_events(kind=query.get("kind"), limit=limit, cursor=query.get("cursor"))
    except ValueError as error:
        return 400, {"error": str(error)}
    if isinstance(found, list):
        return 200, [as_json(event) for event in found]
    items = [as_json(event) for event in found.items]
    return 200, {"items": items, "next_cursor": found.next_cursor}


def read_limit(text):
    if not (text.isascii() and text.isdigit()):
        raise ValueError("limit must be digits only")
    return int(text)


def as_json(event):
    return {"id": event.id, "occurred_at": event.occurred_at.isoformat(), "kind": event.kind}
