"""Groups of users."""

from challenge import names
from challenge.users import validate_user_name


def validate_team_name(name):
    """The name as it is stored."""
    names.require(isinstance(name, str), "Team", names.NOT_TEXT, TypeError)
    name = " ".join(name.split())
    names.require(name, "Team", names.BLANK)
    names.require(len(name) >= 3, "Team", names.TOO_SHORT.format(3))
    names.require(len(name) <= 40, "Team", "cannot be longer than 40 characters")
    names.require(name[0].isalpha(), "Team", names.BAD_START)
    for character in name:
        allowed = character.isalnum() or character in " -&"
        names.require(allowed, "Team", names.BAD_CHARACTER.format(character))
    return name


def new_team(name, members=()):
    name = validate_team_name(name)
    return {"name": name, "members": sorted({validate_user_name(member) for member in members})}
