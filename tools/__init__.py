"""What ./dev and the wheel build run. Importing it needs only the standard library."""
