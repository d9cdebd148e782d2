"""One validator. A subclass holds the settings for a kind of name."""


class NameValidator:
    label = ""
    lengths = (3, 50)
    punctuation = ""
    too_long = "must be at most {} characters"

    def __call__(self, name):
        if not isinstance(name, str):
            raise TypeError(f"{self.label} name must be text")
        name = self.normalise(name)
        for fault in self.faults(name):
            raise ValueError(f"{self.label} name {fault}")
        return name

    def normalise(self, name):
        return " ".join(name.split())

    def faults(self, name):
        shortest, longest = self.lengths
        if not name:
            yield "is required"
        if len(name) < shortest:
            yield f"must be at least {shortest} characters"
        if len(name) > longest:
            yield self.too_long.format(longest)
        if not name[:1].isalpha():
            yield "must start with a letter"
        for character in name:
            if not (character.isalnum() or character in self.punctuation):
                yield f"contains an invalid character: {character!r}"
