def canonical(code):
    """The form in which pen codes are stored."""
    return code.strip().upper()
