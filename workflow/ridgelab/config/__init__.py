"""The typed config: a module for each section, and `load` for the whole."""
