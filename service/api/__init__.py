"""The HTTP API. A route parses its request, calls one action and renders the result."""
