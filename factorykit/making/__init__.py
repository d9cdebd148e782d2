"""Making a task from a fix in a git repository. `new` and `mine` share this."""
