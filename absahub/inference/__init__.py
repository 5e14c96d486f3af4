"""Running a checkpoint: devices, runtimes, and long jobs over files."""
