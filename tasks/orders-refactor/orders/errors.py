class OrderError(ValueError):
    """The order is refused. The message is shown to the customer."""
