"""The page for people. It presents the answers to the questions, and analyses nothing itself."""
