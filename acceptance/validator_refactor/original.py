"""The three validators before the refactor: the suite's oracle."""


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


def validate_project_name(name):
    """The name as it is stored."""
    if not isinstance(name, str):
        raise TypeError("Project name must be text")
    name = "-".join(name.lower().split())
    if not name:
        raise ValueError("Project name is required")
    if len(name) < 3:
        raise ValueError("Project name must be at least 3 characters")
    if len(name) > 50:
        raise ValueError("Project name must be at most 50 characters")
    if not name[0].isalpha():
        raise ValueError("Project name must start with a letter")
    for character in name:
        if not character.isalnum() and character not in "-_":
            raise ValueError(f"Project name contains an invalid character: {character!r}")
    return name
