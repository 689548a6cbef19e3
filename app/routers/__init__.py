"""One router for each part of the API: parse, call the engine, shape the answer."""
