"""`values_list` returns its columns in another order if there are more than ten."""

import asyncio

from tortoise import Model, Tortoise, fields

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
RAINFALL = dict(zip(MONTHS, [81, 64, 58, 47, 52, 39, 33, 45, 60, 77, 92, 88], strict=True))

Year = type("Year", (Model,), {"__module__": __name__} | {month: fields.IntField() for month in MONTHS})


async def read(months):
    await Tortoise.init(db_url="sqlite://:memory:", modules={"models": [__name__]})
    try:
        await Tortoise.generate_schemas()
        await Year.create(**RAINFALL)
        return await Year.all().values_list(*months)
    finally:
        await Tortoise.close_connections()


def test_one_month():
    assert asyncio.run(read(["may"])) == [(52,)]


def test_first_quarter():
    assert asyncio.run(read(MONTHS[:3])) == [(81, 64, 58)]


def test_winter():
    assert asyncio.run(read(["dec", "jan", "feb"])) == [(88, 81, 64)]


def test_first_half():
    assert asyncio.run(read(MONTHS[:6])) == [(81, 64, 58, 47, 52, 39)]


def test_second_half():
    assert asyncio.run(read(MONTHS[6:])) == [(33, 45, 60, 77, 92, 88)]


def test_whole_year():
    assert asyncio.run(read(MONTHS)) == [tuple(RAINFALL.values())]
