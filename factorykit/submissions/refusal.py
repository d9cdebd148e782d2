"""Why a submission could not become a candidate."""

TOO_LARGE = "the submission is too large: the limit for a change is 100 MB in 20,000 files"


class Refused(Exception):
    """The submission's own fault. It is kept in `.refused`, for which the factory rejects it."""
