"""When the intervals of one update overlap, the last value does not always win."""

import portion


def rota(*shifts):
    hours = portion.IntervalDict()
    hours.update([(portion.closedopen(start, end), name) for start, end, name in shifts])
    return hours


def test_one_shift():
    assert rota((8, 12, "ann"))[9] == "ann"


def test_separate_shifts():
    assert rota((8, 12, "ann"), (12, 16, "bo"))[12] == "bo"


def test_later_shift_wins():
    assert rota((8, 12, "ann"), (10, 16, "bo"))[11] == "bo"


def test_shifts_of_one_person_are_joined():
    assert rota((8, 12, "ann"), (12, 16, "ann")).find("ann") == portion.closedopen(8, 16)


def test_person_returns():
    assert rota((8, 10, "ann"), (10, 14, "bo"), (14, 16, "ann"))[15] == "ann"


def test_person_returns_early():
    assert rota((8, 10, "ann"), (10, 14, "bo"), (12, 16, "ann"))[13] == "ann"
