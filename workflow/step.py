"""The program that every rule runs. `python step.py --help` describes its arguments."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # In a checkout ridgelab lies beside this file. In a wheel it lies around it, where the Python
    # of a conda environment would not look.
    sys.path.append(str(Path(__file__).parents[2]))
    from ridgelab.pipeline.step import main

    main()
