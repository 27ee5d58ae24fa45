"""A theatre's programme, bookings and gift cards."""
