"""Groups of users."""

from challenge.names import validate_name
from challenge.users import validate_user_name


def validate_team_name(name):
    """The name as it is stored."""
    return validate_name(name, "Team", shortest=3, longest=40, punctuation=" -&")


def new_team(name, members=()):
    name = validate_team_name(name)
    return {"name": name, "members": sorted({validate_user_name(member) for member in members})}
