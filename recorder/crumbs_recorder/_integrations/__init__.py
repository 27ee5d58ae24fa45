"""One file per library, named after its top-level module. Its `install(module)` is called when that is imported.

Like `_app`, these run inside the application: standard library only, and our own code inside the guard.
"""
