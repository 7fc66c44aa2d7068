"""Users' own tables: from a file as people save it to a fit."""
