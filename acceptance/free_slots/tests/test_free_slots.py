import random
from itertools import groupby

import pytest
from agenda.slots import free_slots

DAY = (540, 1020)
BOOKINGS = {
    "none": ([], [DAY]),
    "one": ([(720, 780)], [(540, 720), (780, 1020)]),
    "unsorted": ([(900, 960), (600, 660)], [(540, 600), (660, 900), (960, 1020)]),
    "overlapping": ([(600, 700), (650, 750)], [(540, 600), (750, 1020)]),
    "nested": ([(600, 900), (650, 700), (750, 800)], [(540, 600), (900, 1020)]),
    "touching": ([(600, 660), (660, 720)], [(540, 600), (720, 1020)]),
    "repeated": ([(600, 660), (600, 660)], [(540, 600), (660, 1020)]),
    "a minute apart": ([(541, 660), (661, 1019)], [(540, 541), (660, 661), (1019, 1020)]),
    "at both ends": ([(540, 600), (960, 1020)], [(600, 960)]),
    "across both ends": ([(480, 600), (960, 1100)], [(600, 960)]),
    "before opening": ([(0, 60), (400, 540)], [DAY]),
    "after closing": ([(1100, 1200), (1300, 1440)], [DAY]),
    "all day": ([DAY], []),
    "more than all day": ([(0, 1440)], []),
}
BAD_SLOTS = [(600, 600), (700, 600), (-1, 60), (1400, 1441), (1200, 1100)]


@pytest.mark.parametrize("case", BOOKINGS)
def test_bookings(case):
    busy, expected = BOOKINGS[case]
    assert free_slots(list(busy), DAY) == expected


def test_a_room_that_never_closes():
    assert free_slots(busy=[(1, 1439)], day=(0, 1440)) == [(0, 1), (1439, 1440)]


def test_the_minimum_is_long_enough():
    busy = [(570, 660), (690, 990)]
    assert free_slots(busy, DAY, 30) == [(540, 570), (660, 690), (990, 1020)]
    assert free_slots(busy, DAY, min_minutes=31) == []


def test_the_minimum_holds_with_no_bookings():
    assert free_slots([], DAY, 480) == [DAY]
    assert free_slots([], DAY, 481) == []


def test_only_open_minutes_count_towards_the_minimum():
    assert free_slots([(0, 60), (550, 1010), (1200, 1260)], DAY, 11) == []


def test_the_list_is_not_changed():
    busy = [(900, 960), (0, 60), (600, 660), (630, 700)]
    free_slots(busy, DAY)
    assert busy == [(900, 960), (0, 60), (600, 660), (630, 700)]


def test_a_bad_day_is_refused():
    for day in BAD_SLOTS:
        with pytest.raises(ValueError):
            free_slots([], day)


def test_a_bad_booking_is_refused_wherever_it_is():
    for slot in BAD_SLOTS:
        for busy in ([slot], [slot, (600, 660)], [DAY, (1030, 1040), slot]):
            with pytest.raises(ValueError):
                free_slots(busy, DAY)


def test_a_bad_minimum_is_refused():
    for min_minutes in (0, -1):
        with pytest.raises(ValueError):
            free_slots([], DAY, min_minutes)


def test_against_counting_minutes():
    generator = random.Random(1)
    for _ in range(300):
        day, *busy = [
            tuple(sorted(generator.sample(range(40), 2))) for _ in range(generator.randint(1, 5))
        ]
        min_minutes = generator.randint(1, 4)
        taken = {minute for booking in busy for minute in range(*booking)}
        runs = [list(run) for used, run in groupby(range(*day), taken.__contains__) if not used]
        expected = [(run[0], run[-1] + 1) for run in runs if len(run) >= min_minutes]
        assert free_slots(list(busy), day, min_minutes) == expected, (busy, day, min_minutes)
