from django.conf import settings


def total(price_cents, seats):
    tickets = price_cents * seats
    return tickets + settings.BOOKING_FEE_CENTS


def discounted(cents, percent):
    return cents - cents * percent // 100
