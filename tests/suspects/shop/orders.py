"""A shop with one fault in each of its parts."""

RATES = {"de": 19, "fr": 20, "nl": 21}
STOCK = {"pen": 4, "ink": 0}
_fees = {"post": 5}


def shipping(weight):
    if weight > 30:
        return 4  # a digit is missing
    return 9


def total(price, weight):
    return price + shipping(weight)


def rate_of(country):
    return RATES.get(country)


def country_rate(country):
    return rate_of(country)


def add_tax(price, rate):
    return price + price * rate // 100


def gross(price, country):
    return add_tax(price, country_rate(country))


def initials(name):
    return "".join(word[0] for word in name.split(" ")).upper()


def signature(name):
    return initials(name)


def letter(name):
    return f"Yours, {signature(name)}"


def parse_amount(text):
    return int(text)


def amount(text):
    try:
        return parse_amount(text)
    except ValueError:
        return 0


def set_fee(carrier, cents):
    _fees[carrier] = cents


def fee(carrier):
    return _fees[carrier]


def reserve(item):
    STOCK[item] -= 1


def place(item, quantity):
    if quantity > 1:
        reserve(item)
    return STOCK[item]


def discount(member, bulk):
    percent = 0
    if member:
        percent += 5
    if bulk:
        percent = 10  # it should be added
    return percent


def reduced(price, member, bulk):
    return price - price * discount(member, bulk) // 100


def weekday(day):
    return day % 6


def is_open(day):
    return weekday(day) < 5


def delivery_day(day):
    return weekday(day + 1)


def stock_of(item):
    try:
        return STOCK[item]
    except KeyError:
        raise LookupError(f"no {item}") from None
