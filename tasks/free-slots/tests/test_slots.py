from agenda.slots import free_slots, overlaps, parse_slot

OFFICE_HOURS = (540, 1020)


def test_parse_slot():
    assert parse_slot("09:00-17:00") == OFFICE_HOURS


def test_overlaps():
    assert overlaps((540, 600), (570, 630))


def test_free_around_lunch():
    assert free_slots([(720, 780)], OFFICE_HOURS) == [(540, 720), (780, 1020)]


def test_a_short_break_is_left_out():
    busy = [(600, 660), (670, 720)]
    assert free_slots(busy, OFFICE_HOURS, min_minutes=30) == [(540, 600), (720, 1020)]
