"""Slots of time. A slot is (start, end): it includes its start and not its end."""

from agenda.clock import DAY_MINUTES, parse_time


def check_slot(slot):
    start, end = slot
    if not 0 <= start < end <= DAY_MINUTES:
        raise ValueError(f"not a slot: {slot!r}")


def parse_slot(text):
    """The slot for text such as 09:00-10:30."""
    start, _, end = text.partition("-")
    slot = (parse_time(start), parse_time(end))
    check_slot(slot)
    return slot


def overlaps(first, second):
    return first[0] < second[1] and second[0] < first[1]


def free_slots(busy, day, min_minutes=1):
    """The slots of `day` that no booking covers, earliest first."""
    if min_minutes < 1:
        raise ValueError("min_minutes must be at least 1")
    for slot in [day, *busy]:
        check_slot(slot)
    free_from, closing = day
    gaps = []
    for start, end in busy:
        gaps.append((free_from, min(start, closing)))
        free_from = max(free_from, end)
    gaps.append((free_from, closing))
    return [(start, end) for start, end in gaps if end - start >= min_minutes]
