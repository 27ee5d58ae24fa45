import time

import settings

calls = []


def remaining():
    now = time.time()
    oldest = now - settings.RATE_LIMIT_WINDOW
    calls[:] = [call for call in calls if call > oldest] + [now]
    return settings.RATE_LIMIT_CALLS - len(calls)
