"""Typeset the paper from the tables, the figures and the text in workflow/paper."""
