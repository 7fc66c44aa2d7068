"""The former home of `load_fit`."""

from ridgelab.polynomial.fit import load_fit as load_fit
