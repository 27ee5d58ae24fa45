"""Real npm packages whose releases hold their tests."""
