"""Read a user's table, as people save it, and fit or predict its rows.

`read.py` runs the reader's steps: `text.py` decodes the file, `layout.py` finds the separator and
the header, `cells.py` splits lines, `rows.py` drops rows that are not data, and `columns.py` reads
numbers and dates. `fit.py` passes the result to `ridgelab.polynomial`.
"""
