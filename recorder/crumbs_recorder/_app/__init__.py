"""The half of the recorder that runs inside the application: standard library only, Python 3.9 and later."""
