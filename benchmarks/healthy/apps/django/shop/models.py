from django.db import models


class Named(models.Model):
    name = models.CharField(max_length=80, unique=True)

    class Meta:
        abstract = True

    def __str__(self):
        return self.name


class Category(Named):
    pass


class Tag(Named):
    pass


class Customer(Named):
    email = models.EmailField()


class Product(Named):
    price = models.DecimalField(max_digits=8, decimal_places=2)
    stock = models.IntegerField(default=0)
    notes = models.CharField(max_length=200, null=True, blank=True)
    category = models.ForeignKey(Category, models.PROTECT)
    tags = models.ManyToManyField(Tag, blank=True)


class Order(models.Model):
    customer = models.ForeignKey(Customer, models.CASCADE)
    status = models.CharField(max_length=10, choices=[("new", "New"), ("paid", "Paid")], default="new")
    updated = models.DateTimeField(auto_now=True)


class Line(models.Model):
    order = models.ForeignKey(Order, models.CASCADE, related_name="lines")
    product = models.ForeignKey(Product, models.CASCADE)
    quantity = models.PositiveIntegerField()
