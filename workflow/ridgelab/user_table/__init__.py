"""Read a user's table, as people save it, and fit or predict its rows.

`read.py` runs the reader's steps: `text.py` decodes the file, `layout.py` finds the separator and
the header, `body.py` gathers the columns, `rows.py` drops rows that are not data, and `numbers.py`
and `dates.py` convert the cells. `fit.py` passes the result to `ridgelab.polynomial`.
"""
