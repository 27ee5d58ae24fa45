"""A rule with a dozen converters in one segment gives their values to the wrong names."""

from werkzeug import Request, Response
from werkzeug.routing import Map, Rule

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]


def chart(period, months):
    return Rule(f"/chart/{period}/" + ",".join(f"<int:{month}>" for month in months), endpoint=period)


routes = Map([chart("quarter", MONTHS[:3]), chart("half", MONTHS[:6]), chart("year", MONTHS)])


@Request.application
def app(request):
    _, sales = routes.bind_to_environ(request.environ).match()
    return Response(f"best month: {max(sales, key=sales.get)}")


REQUESTS = [
    {"path": "/chart/quarter/4,9,2", "expect": "best month: feb"},
    {"path": "/chart/quarter/8,1,2", "expect": "best month: jan"},
    {"path": "/chart/half/4,9,2,5,30,1", "expect": "best month: may"},
    {"path": "/chart/half/4,9,12,5,3,1", "expect": "best month: mar"},
    {"path": "/chart/year/4,90,2,5,3,1,7,7,8,6,10,11", "expect": "best month: feb"},
    {"path": "/chart/year/4,9,2,5,3,1,7,7,8,6,10,40", "expect": "best month: dec"},
]
