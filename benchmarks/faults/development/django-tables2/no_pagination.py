"""A view that is not a `ListView` shows every row of its table on one page."""

import django_site
from django.core.wsgi import get_wsgi_application
from django.db import models
from django.http import HttpResponse
from django.urls import path
from django.views.generic import TemplateView

django_site.configure("django_tables2")

import django_tables2 as tables


class Order(models.Model):
    customer = models.CharField(max_length=40)
    paid = models.BooleanField()


class OrderTable(tables.Table):
    class Meta:
        model = Order


class AsPage:
    table_class = OrderTable

    def render_to_response(self, context):
        return HttpResponse(context["table"].as_html(self.request))


class Orders(AsPage, tables.SingleTableView):
    queryset = Order.objects.order_by("id")


class Unpaid(AsPage, tables.SingleTableView):
    queryset = Order.objects.filter(paid=False).order_by("id")
    paginate_by = 5


class Dashboard(AsPage, tables.SingleTableMixin, TemplateView):
    def get_table_data(self):
        return Order.objects.filter(paid=True).order_by("id")


urlpatterns = [
    path("orders/", Orders.as_view()),
    path("unpaid/", Unpaid.as_view()),
    path("dashboard/", Dashboard.as_view()),
]
django_site.create_tables()
Order.objects.bulk_create(Order(customer=f"Customer {number}", paid=number % 4 > 0) for number in range(1, 61))
app = get_wsgi_application()

REQUESTS = [
    {"path": "/orders/", "expect": "Customer 25<.*page=2"},
    {"path": "/orders/?page=3", "expect": "Customer 60<"},
    {"path": "/unpaid/", "expect": "Customer 20<.*page=2"},
    {"path": "/orders/?sort=-id", "expect": "Customer 60<.*Customer 59<"},
    {"path": "/unpaid/?page=2&sort=customer", "expect": "^200"},
    {"path": "/dashboard/", "expect": "Customer 33<.*page=2"},
]
