from django.core.paginator import Paginator
from django.db import models
from modelcluster.fields import ParentalKey
from wagtail.contrib.forms.models import AbstractForm, AbstractFormField
from wagtail.models import Page


class HomePage(Page):
    pass


class ProductIndexPage(Page):
    template = "page.html"

    def get_context(self, request):
        products = Paginator(self.get_children().live().specific(), 20).get_page(request.GET.get("page"))
        return super().get_context(request) | {"products": products}


class ProductPage(Page):
    template = "page.html"
    price = models.DecimalField(max_digits=8, decimal_places=2)
    content_panels = (*Page.content_panels, "price")


class FormField(AbstractFormField):
    page = ParentalKey("FormPage", related_name="form_fields", on_delete=models.CASCADE)


class FormPage(AbstractForm):
    template = landing_page_template = "page.html"
