"""Events from servers in many time zones. They do not arrive in order."""


class EventLog:
    def __init__(self):
        self._events = {}

    def add(self, event):
        if event.id in self._events:
            raise ValueError(f"the id {event.id!r} is in use")
        self._events[event.id] = event

    def remove(self, event_id):
        """Raises KeyError for an unknown id."""
        del self._events[event_id]

    def list_events(self, kind=None, since=None):
        events = list(self._events.values())
        if kind is not None:
            events = [event for event in events if event.kind == kind]
        if since is not None:
            events = [event for event in events if event.occurred_at >= since]
        return events
