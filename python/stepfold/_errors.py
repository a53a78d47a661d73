class Unreadable(ValueError):
    """Something cannot be taken to the browser. The message says what, and what to do instead."""
