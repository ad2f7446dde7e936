"""One class for each engine and format. A module imports its engine, so only a worker that needs it imports it."""
