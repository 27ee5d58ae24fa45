from django.db import models


class Hall(models.Model):
    label = models.CharField(max_length=40)
    doors = models.IntegerField()


class Production(models.Model):
    title = models.CharField(max_length=80)
    blurb = models.TextField(default="")
    blurb_cy = models.TextField(default="")
    minimum_age = models.IntegerField(default=0)


class Show(models.Model):
    hall = models.ForeignKey(Hall, null=True, on_delete=models.SET_NULL)
    day = models.DateField()
    slot = models.CharField(max_length=12)
    price_cents = models.IntegerField()
    state = models.CharField(max_length=12, default="on_sale")


class Hold(models.Model):
    reference = models.CharField(max_length=12, unique=True)
    show = models.ForeignKey(Show, on_delete=models.CASCADE)
    seats = models.IntegerField()


class Booking(models.Model):
    show = models.ForeignKey(Show, on_delete=models.CASCADE)
    seats = models.IntegerField()
    paid_cents = models.IntegerField()


class BlockedSeat(models.Model):
    show = models.ForeignKey(Show, on_delete=models.CASCADE)
    seat = models.CharField(max_length=6)


class GiftCard(models.Model):
    balance_cents = models.IntegerField()


class Offer(models.Model):
    code = models.CharField(max_length=20, unique=True)
    terms = models.JSONField()


class Option(models.Model):
    name = models.CharField(max_length=40, unique=True)
    value = models.CharField(max_length=40)
