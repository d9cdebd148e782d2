"""The endpoint. A handler takes the parsed query string, and returns a status and a body."""


def get_events(log, query):
    events = log.list_events(kind=query.get("kind"))
    return 200, [as_json(event) for event in events]


def as_json(event):
    return {"id": event.id, "occurred_at": event.occurred_at.isoformat(), "kind": event.kind}
