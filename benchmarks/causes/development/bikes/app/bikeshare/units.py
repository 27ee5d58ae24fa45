def kilometres(metres):
    return round(metres / 1000, 2)
