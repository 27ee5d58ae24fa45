from django.contrib import admin

from .models import Category, Customer, Line, Order, Product, Tag


class LineInline(admin.TabularInline):
    model = Line


admin.site.register([Category, Customer, Tag])
admin.site.register(
    Product, list_display=["name", "price", "category"], list_filter=["category", "tags"], search_fields=["name"]
)
admin.site.register(Order, list_display=["id", "customer", "status"], list_filter=["status"], inlines=[LineInline])
