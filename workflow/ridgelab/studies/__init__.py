"""One condition in, rows out; rows in, summary tables out. A study's `plan` lists its jobs."""
