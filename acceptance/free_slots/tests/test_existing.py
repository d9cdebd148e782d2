import pytest
from agenda.clock import format_time, parse_time
from agenda.slots import check_slot, overlaps, parse_slot


def test_times():
    for text, minutes in [("00:00", 0), ("09:05", 545), ("23:59", 1439), ("24:00", 1440)]:
        assert parse_time(text) == minutes
        assert format_time(minutes) == text


def test_bad_times():
    for text in ["24:01", "9:05", "09:60", ""]:
        with pytest.raises(ValueError, match="not a time of day"):
            parse_time(text)


def test_slots():
    assert parse_slot("00:00-24:00") == (0, 1440)
    with pytest.raises(ValueError, match="not a slot"):
        parse_slot("10:00-09:00")


def test_bad_slots():
    for slot in [(600, 600), (601, 600), (-1, 60), (60, 1441)]:
        with pytest.raises(ValueError, match="not a slot"):
            check_slot(slot)


def test_overlaps():
    others = [(0, 60), (0, 61), (70, 80), (119, 180), (120, 180)]
    assert [overlaps((60, 120), other) for other in others] == [False, True, True, True, False]
