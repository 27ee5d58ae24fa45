"""Checks the events that pages send. `crumbs.js`, which records them, is built from `recorder/browser`."""
