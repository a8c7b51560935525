"""The HTTP API and the console. Routes parse, call the workspace and present."""
