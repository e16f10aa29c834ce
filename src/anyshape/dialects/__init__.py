"""Op definitions, a module for each dialect."""
