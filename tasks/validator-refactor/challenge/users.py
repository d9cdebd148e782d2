"""People with an account."""


def validate_user_name(name):
    """The name as it is stored."""
    if not isinstance(name, str):
        raise TypeError("User name must be text")
    name = " ".join(name.split())
    if not name:
        raise ValueError("User name is required")
    if len(name) < 2:
        raise ValueError("User name must be at least 2 characters")
    if len(name) > 30:
        raise ValueError("User name must be at most 30 characters")
    if not name[0].isalpha():
        raise ValueError("User name must start with a letter")
    for character in name:
        if not character.isalnum() and character not in " -'.":
            raise ValueError(f"User name contains an invalid character: {character!r}")
    return name


def new_user(name, email):
    return {"name": validate_user_name(name), "email": email.strip().lower()}
