"""The page for people. It presents the answers to the questions, and analyses nothing itself.

`frontend/` has the page's TypeScript sources, and `built/` the script and stylesheet that `make viewer` makes of them.
"""
