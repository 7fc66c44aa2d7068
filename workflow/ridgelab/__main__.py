"""`python -m ridgelab`."""

from ridgelab.cli import main

main()
