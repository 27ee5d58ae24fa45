from django.contrib.auth.models import User
from shop.models import Category, Customer, Order, Product, Tag

User.objects.create_superuser("admin", "admin@example.com", "correct horse battery")
categories = [Category.objects.create(name=name) for name in ("Kitchen", "Light", "Table")]
tags = [Tag.objects.create(name=name) for name in ("new", "sale", "gift")]
for n in range(1, 41):
    name = f"{('Blue', 'Red')[n % 2]} {('kettle', 'lamp', 'mug')[n % 3]} {n}"
    product = Product.objects.create(name=name, price=n * 3, stock=n, notes="Boxed", category=categories[n % 3])
    product.tags.set(tags[: n % 3])
    order = Order.objects.create(customer=Customer.objects.create(name=f"Customer {n}", email=f"c{n}@example.com"))
    for item in Product.objects.all()[: n % 7 + 1]:
        order.lines.create(product=item, quantity=n % 4 + 1)
