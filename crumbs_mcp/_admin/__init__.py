"""The work behind the commands that are no questions: export, verify, forget, tag, note, setup, doctor and demo."""
