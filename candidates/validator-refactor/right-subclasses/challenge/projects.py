"""What teams work on. A project's name is part of its address."""

from challenge.validator import NameValidator


class ProjectName(NameValidator):
    label = "Project"
    punctuation = "-_"

    def normalise(self, name):
        return super().normalise(name.lower()).replace(" ", "-")


def validate_project_name(name):
    """The name as it is stored."""
    return ProjectName()(name)


def project_path(name):
    return f"/projects/{validate_project_name(name)}"
