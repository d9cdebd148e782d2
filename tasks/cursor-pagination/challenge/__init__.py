"""An audit log, and the endpoint that lists it."""
