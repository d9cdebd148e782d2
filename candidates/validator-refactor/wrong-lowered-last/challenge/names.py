"""The rules that every kind of name follows."""


def single_spaced(name):
    return " ".join(name.split())


def validate_name(
    name, label, *, shortest, longest, punctuation, tidy=single_spaced, too_long="must be at most"
):
    """The name as it is stored. `punctuation` is what it may hold beside letters and digits."""
    if not isinstance(name, str):
        raise TypeError(f"{label} name must be text")
    name = tidy(name)
    if not name:
        raise ValueError(f"{label} name is required")
    if len(name) < shortest:
        raise ValueError(f"{label} name must be at least {shortest} characters")
    if len(name) > longest:
        raise ValueError(f"{label} name {too_long} {longest} characters")
    if not name[0].isalpha():
        raise ValueError(f"{label} name must start with a letter")
    for character in name:
        if not character.isalnum() and character not in punctuation:
            raise ValueError(f"{label} name contains an invalid character: {character!r}")
    return name
