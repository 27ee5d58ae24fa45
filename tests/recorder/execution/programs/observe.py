"""Prints what each case returns, and the steps that a debugger or a coverage tool sees in it."""

import contextlib
import sys

import constructs

steps = []


def note(frame, event, argument):
    if frame.f_code.co_filename != constructs.__file__:
        return None
    last = None

    def note_step(frame, event, argument):
        """Some releases of Python repeat a line after a jump within it, which tools ignore."""
        nonlocal last
        step = (event, frame.f_lineno)
        if step != last:
            steps.append(" ".join(map(str, step)))
        last = step
        return note_step

    return note_step(frame, event, argument)


recorder = sys.modules.get("crumbs_recorder")
for name, case in list(vars(constructs).items()):
    if name.startswith(("case_", "unstepped_" if "--steps" in sys.argv else "covered_")):
        with recorder.bundle(name) if recorder else contextlib.nullcontext():
            steps.clear()
            if name.startswith("case_") and "--steps" in sys.argv:
                sys.settrace(note)
            result = case()
            if "--steps" in sys.argv:
                sys.settrace(None)
        print(name, result, *steps, sep="\n")
