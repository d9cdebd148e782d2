"""What teams work on. A project's name is part of its address."""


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


def project_path(name):
    return f"/projects/{validate_project_name(name)}"
