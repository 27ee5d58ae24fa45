"""Checks the events that pages send. The two scripts that record them are built from `recorder/browser`."""
