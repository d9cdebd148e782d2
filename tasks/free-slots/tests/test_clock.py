import pytest
from agenda.clock import format_time, parse_time


def test_a_time_goes_there_and_back():
    assert parse_time("09:05") == 545
    assert format_time(545) == "09:05"


def test_a_day_has_24_hours():
    with pytest.raises(ValueError):
        parse_time("24:01")
