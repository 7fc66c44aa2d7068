"""What every rule runs: `python job.py PATH THREADS` makes one file of the current run."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # In a checkout ridgelab lies beside this file. In a wheel it lies around it, where the Python
    # of a conda environment would not look.
    sys.path.append(str(Path(__file__).parents[2]))
    from ridgelab.execute import main

    main(sys.argv[1], int(sys.argv[2]))
