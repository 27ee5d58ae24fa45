"""Breaks a store's writers and readers at random moments, and checks that nothing acknowledged is lost."""
