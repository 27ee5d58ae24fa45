def earnings(kwh, pence_per_kwh):
    """Whole pence."""
    return round(kwh * pence_per_kwh)
