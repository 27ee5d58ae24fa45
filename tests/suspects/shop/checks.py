"""The shop's own tests. They are copied under a name that pytest collects."""

import orders
import pytest


@pytest.mark.parametrize("weight", [1, 2, 3])
def test_light(weight):
    assert orders.total(10, weight) == 19


def test_heavy():
    assert orders.total(10, 31) == 50


@pytest.mark.parametrize("country", ["de", "fr", "nl"])
def test_known_country(country):
    assert orders.gross(100, country) > 100


def test_new_country():
    assert orders.gross(100, "es") == 121


@pytest.mark.parametrize("name", ["Al Bo Cy", "Di Ed Fa"])
def test_plain_name(name):
    assert len(orders.letter(name)) == 10


def test_double_name():
    assert orders.letter("Al Bo-Cy Di Ed") == "Yours, ABCDE"


@pytest.mark.parametrize("text", ["1", "2"])
def test_whole_amount(text):
    assert orders.amount(text) > 0


def test_grouped_amount():
    assert orders.amount("1,200") == 1200


@pytest.mark.parametrize("attempt", [1, 2])
def test_usual_fee(attempt):
    assert orders.fee("post") == 5


def test_leaked_fee():
    orders.set_fee("post", 7)


def test_fee_afterwards():
    assert orders.fee("post") == 5


@pytest.mark.parametrize("quantity", [2, 3])
def test_several(quantity):
    before = orders.STOCK["pen"]
    assert orders.place("pen", quantity) < before


def test_single():
    before = orders.STOCK["pen"]
    assert orders.place("pen", 1) < before


def test_monday():
    assert orders.is_open(0)


def test_sunday():
    assert not orders.is_open(6)


def test_saturday_order():
    assert orders.delivery_day(5) == 6


@pytest.mark.parametrize(("member", "bulk", "price"), [(False, False, 100), (True, False, 95), (False, True, 90)])
def test_one_reduction(member, bulk, price):
    assert orders.reduced(100, member, bulk) == price


def test_both_reductions():
    assert orders.reduced(100, True, True) == 85


@pytest.mark.parametrize("item", ["ink", "nib"])
def test_stock(item):
    assert orders.stock_of(item) == 0
