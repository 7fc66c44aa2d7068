#!/bin/sh
# properties = {properties}

# A scheduler signals a job before it kills it. This shell must outlive the signal to report the
# failure, or Snakemake would wait for ever.
trap : INT TERM USR1 USR2 XCPU
{exec_job}
