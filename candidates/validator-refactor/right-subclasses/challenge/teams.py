"""Groups of users."""

from challenge.users import validate_user_name
from challenge.validator import NameValidator


class TeamName(NameValidator):
    label = "Team"
    lengths = (3, 40)
    punctuation = " -&"
    too_long = "cannot be longer than {} characters"


def validate_team_name(name):
    """The name as it is stored."""
    return TeamName()(name)


def new_team(name, members=()):
    name = validate_team_name(name)
    return {"name": name, "members": sorted({validate_user_name(member) for member in members})}
