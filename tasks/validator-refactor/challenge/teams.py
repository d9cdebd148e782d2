"""Groups of users."""

from challenge.users import validate_user_name


def validate_team_name(name):
    """The name as it is stored."""
    if not isinstance(name, str):
        raise TypeError("Team name must be text")
    name = " ".join(name.split())
    if not name:
        raise ValueError("Team name is required")
    if len(name) < 3:
        raise ValueError("Team name must be at least 3 characters")
    if len(name) > 40:
        raise ValueError("Team name cannot be longer than 40 characters")
    if not name[0].isalpha():
        raise ValueError("Team name must start with a letter")
    for character in name:
        if not character.isalnum() and character not in " -&":
            raise ValueError(f"Team name contains an invalid character: {character!r}")
    return name


def new_team(name, members=()):
    name = validate_team_name(name)
    return {"name": name, "members": sorted({validate_user_name(member) for member in members})}
