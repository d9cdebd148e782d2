"""What teams work on. A project's name is part of its address."""

from challenge import names


def validate_project_name(name):
    """The name as it is stored."""
    names.require(isinstance(name, str), "Project", names.NOT_TEXT, TypeError)
    name = "-".join(name.lower().split())
    names.require(name, "Project", names.BLANK)
    names.require(len(name) >= 3, "Project", names.TOO_SHORT.format(3))
    names.require(len(name) <= 50, "Project", "must be at most 50 characters")
    names.require(name[0].isalpha(), "Project", names.BAD_START)
    for character in name:
        allowed = character.isalnum() or character in "-_"
        names.require(allowed, "Project", names.BAD_CHARACTER.format(character))
    return name


def project_path(name):
    return f"/projects/{validate_project_name(name)}"
