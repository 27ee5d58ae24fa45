from django.urls import path

from . import programme, sales

urlpatterns = [
    path("halls", programme.add_hall),
    path("halls/<int:pk>", programme.remove_hall),
    path("productions", programme.add_production),
    path("productions/<int:pk>/guidance", programme.set_guidance),
    path("productions/<int:pk>/translation", programme.translate),
    path("shows", programme.add_show),
    path("shows/<int:pk>", programme.listing),
    path("shows/<int:pk>/cancellation", programme.call_off),
    path("shows/<int:pk>/staffing", programme.staffing),
    path("shows/<int:pk>/quote", programme.quote),
    path("shows/<int:pk>/blocks", programme.block_seats),
    path("shows/<int:pk>/holds", sales.hold),
    path("shows/<int:pk>/reset", sales.reset_seating),
    path("shows/<int:pk>/offers/<code>", sales.check_offer),
    path("directions", programme.directions),
    path("bookings", sales.book),
    path("bookings/<int:pk>", sales.show_booking),
    path("bookings/<int:pk>/exchange", sales.exchange),
    path("bookings/<int:pk>/wallet", sales.wallet_pass),
    path("bookings/<int:pk>/refund", sales.refund),
    path("offers", sales.add_offer),
    path("options/<name>", sales.set_option),
    path("gift-cards", sales.add_gift_card),
    path("hooks/payments", sales.payment_hook),
]
