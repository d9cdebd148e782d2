"""People with an account."""

from challenge.names import validate_name


def validate_user_name(name):
    """The name as it is stored."""
    return validate_name(name, "User", shortest=2, longest=30, punctuation=" -'.")


def new_user(name, email):
    return {"name": validate_user_name(name), "email": email.strip().lower()}
