"""A schema that validates assignments drops the value that is assigned, so the old one is stored."""

import django_site
from django.core.wsgi import get_wsgi_application
from django.db import models
from django.urls import path

django_site.configure()

from ninja import NinjaAPI, Schema


class Product(models.Model):
    name = models.CharField(max_length=40)
    cents = models.IntegerField()


class ProductData(Schema):
    model_config = {"validate_assignment": True}
    name: str
    cents: int


api = NinjaAPI()


@api.post("/products", response=ProductData)
def create(request, data: ProductData):
    return Product.objects.create(**data.dict())


@api.get("/products", response=list[ProductData])
def products(request, under: int = 10_000):
    return Product.objects.filter(cents__lt=under)


@api.post("/products/{number}/discount", response=ProductData)
def discount(request, number: int, percent: int):
    product = Product.objects.filter(pk=number)
    data = ProductData.from_orm(product.get())
    data.cents = data.cents * (100 - percent) // 100
    product.update(**data.dict())
    return product.get()


urlpatterns = [path("api/", api.urls)]
django_site.create_tables()
app = get_wsgi_application()

CREATE = {"method": "POST", "path": "/api/products", "headers": {"Content-Type": "application/json"}}
REQUESTS = [
    {**CREATE, "body": '{"name": "Mug", "cents": 1200}', "expect": "^200"},
    {**CREATE, "body": '{"name": "Teapot", "cents": 4000}', "expect": "^200"},
    {**CREATE, "body": '{"name": "Spoon"}', "expect": "^422"},
    {"path": "/api/products", "expect": "Mug.*Teapot"},
    {"path": "/api/products?under=2000", "expect": "Mug"},
    {"method": "POST", "path": "/api/products/2/discount?percent=25", "expect": '"cents": 3000'},
]
