from datetime import timedelta

UNIT_DAYS = {"day": 1, "week": 7, "month": 30}


class ScheduleError(Exception):
    pass


def week_start(day):
    return day - timedelta(days=day.weekday())


def add_terms(day, days):
    return day + timedelta(days=days)


def interval(rule):
    try:
        _, count, unit = rule.split()
        return timedelta(days=int(count) * UNIT_DAYS[unit.removesuffix("s")])
    except (KeyError, ValueError) as error:
        raise ScheduleError("could not work out the schedule") from error
