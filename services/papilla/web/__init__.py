"""The dashboard and its API. Pages only read; their forms make every change through the API."""
