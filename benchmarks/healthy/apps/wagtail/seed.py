from django.contrib.auth.models import User
from home.models import FormField, FormPage, HomePage, ProductIndexPage, ProductPage
from wagtail.contrib.redirects.models import Redirect

User.objects.create_superuser("admin", "admin@example.com", "correct horse battery")
home = HomePage.objects.get()
products = home.add_child(instance=ProductIndexPage(title="Products"))
fields = [FormField(label="Email", field_type="email"), FormField(label="Message", field_type="multiline")]
home.add_child(instance=FormPage(title="Contact", form_fields=fields))
for n in range(1, 31):
    title = f"{('Blue', 'Red')[n % 2]} {('kettle', 'lamp', 'mug')[n % 3]} {n}"
    products.add_child(instance=ProductPage(title=title, slug=f"item-{n}", price=n * 3)).save_revision().publish()
Redirect.add_redirect("/old-shop", products)
