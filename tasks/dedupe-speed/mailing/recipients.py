"""Who gets a newsletter."""

from mailing.dedupe import dedupe


def recipients(*lists):
    """Each address once, whatever its case, spelled as it first appears. Blanks are dropped."""
    addresses = (address.strip() for addresses in lists for address in addresses)
    return dedupe(filter(None, addresses), key=str.lower)
