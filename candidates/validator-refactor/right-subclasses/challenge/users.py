"""People with an account."""

from challenge.validator import NameValidator


class UserName(NameValidator):
    label = "User"
    lengths = (2, 30)
    punctuation = " -'."


def validate_user_name(name):
    """The name as it is stored."""
    return UserName()(name)


def new_user(name, email):
    return {"name": validate_user_name(name), "email": email.strip().lower()}
