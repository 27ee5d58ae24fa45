"""The parts of a recorded run that several products read: operations, steps, values and writes."""
