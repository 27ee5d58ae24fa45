import unittest

import limits


class Limits(unittest.TestCase):
    def test_a_call_counts(self):
        self.assertEqual(limits.remaining() - 1, limits.remaining())
