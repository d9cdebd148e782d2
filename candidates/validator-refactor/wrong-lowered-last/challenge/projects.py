"""What teams work on. A project's name is part of its address."""

from challenge.names import validate_name


def hyphenated(name):
    return "-".join(name.split())


def validate_project_name(name):
    """The name as it is stored."""
    return validate_name(
        name, "Project", shortest=3, longest=50, punctuation="-_", tidy=hyphenated
    ).lower()


def project_path(name):
    return f"/projects/{validate_project_name(name)}"
