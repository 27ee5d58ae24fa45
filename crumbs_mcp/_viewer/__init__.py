"""The page for people. It presents the answers to the questions, and analyses nothing itself.

`frontend/` has the page's TypeScript sources. `make javascript` bundles them into `built/`.
"""
