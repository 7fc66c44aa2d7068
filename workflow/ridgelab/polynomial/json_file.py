"""Write the fields of a `PolynomialFit` to a JSON file, and read them back.

The monomials' coefficients are for people to read; predictions come from the Newton basis. Its
double-double values, held in complex numbers (see `kernels.py`), are stored as [high, low] pairs,
so that a loaded fit gives the same bits.
"""

import hashlib
import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ridgelab import files
from ridgelab.polynomial.basis import STEP
from ridgelab.polynomial.equations import Constraint
from ridgelab.polynomial.kernels import DoubleDouble
from ridgelab.polynomial.least_squares import OrthogonalBasis, Polynomial

FORMAT, VERSION = "ridgelab polynomial fit", 1


def write_fit(fields: Mapping[str, object], path: str | os.PathLike[str]) -> None:
    """Write the fields to a temporary file and rename it, so that a failure spoils nothing."""
    # The rename below would replace a link, device or pipe. So follow links, and refuse the rest.
    file = Path(path).resolve()
    if file.exists() and not file.is_file():
        raise ValueError(f"cannot save a fit as {path}, which exists and is not a regular file")
    document = {"format": FORMAT, "version": VERSION, **_encode(fields)}
    document["sha256"] = _checksum(_parse(json.dumps(document)))
    lines = [f'  "{key}": {json.dumps(value, allow_nan=False)}' for key, value in document.items()]
    files.write(file, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def read_fit(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read the fields of a saved fit, or raise a ValueError that says what is wrong with it."""
    content = Path(path).read_bytes()
    foreign = f"{path} is not a saved fit: `ridgelab fit --save` or `fit.save` makes one"
    try:
        document = _parse(content)
    except (ValueError, RecursionError) as error:
        if not content or FORMAT.encode() in content:
            raise ValueError(f"{path} is damaged or cut short: {error}") from None
        raise ValueError(foreign) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(foreign)
    if isinstance(version := document.get("version"), float) and version > VERSION:
        raise ValueError(
            f"{path} has format version {version:g}, from a newer ridgelab than this one, "
            f"which reads up to version {VERSION}: upgrade ridgelab"
        )
    if document.pop("sha256", None) != _checksum(document):
        raise ValueError(f"{path} is damaged or was edited: it does not match its checksum")
    try:
        return _decode(document)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{path} is damaged: {error!r}") from None


def _parse(text: str | bytes) -> object:
    """Parse JSON with every number as a float, so that another program may rewrite 1.0 as 1."""
    return json.loads(text, parse_int=float)


def _checksum(document: object) -> str:
    """Hash the values alone, so that spacing, line ends and the order of keys may change."""
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()


def _encode(fields: Mapping[str, Any]) -> dict[str, object]:
    polynomial: Polynomial = fields["_polynomial"]
    orthogonal: OrthogonalBasis | None = fields["_orthogonal"]
    steps, constraint = polynomial.steps, polynomial.constraint
    unchanged = ("names", "origins", "degree", "penalty", "intercept", "rows", "terms")
    return {
        **{name: fields[name] for name in unchanged},
        **({"date_formats": fields["date_formats"]} if fields["date_formats"] else {}),
        "coefficients": fields["coefficients"].tolist(),
        "standard_errors": [finite_or_none(error) for error in fields["standard_errors"]],
        "rank": fields["rank"],
        "r2": finite_or_none(fields["r2"]),
        "rmse": finite_or_none(fields["rmse"]),
        "extent": _to_pairs(fields["_extent"]),
        "shear": None if polynomial.shear is None else polynomial.shear.tolist(),
        "steps": {
            **{name: steps[name].tolist() for name in ("parent", "variable", "scale")},
            "node": _to_pairs(steps["node"]),
        },
        "weights": _to_pairs(polynomial.weights),
        "constraint": constraint
        and {
            "place": constraint.place,
            "weights": _to_pairs(constraint.weights),
            "slack": constraint.slack,
        },
        "orthogonal": orthogonal
        and {
            "weights": _to_pairs(orthogonal.weights[_triangle(*orthogonal.weights.shape)]),
            "norms": orthogonal.norms.tolist(),
            "slack": orthogonal.slack.tolist(),
        },
    }


def _decode(document: dict[str, Any]) -> dict[str, object]:
    """Rebuild the fields. Every shape and index is checked, because the kernels check none."""
    variables, terms, size = (len(document[key]) for key in ("names", "terms", "weights"))
    steps = np.zeros(size, STEP)
    steps["node"] = _from_pairs(document["steps"]["node"], size)
    for name in ("parent", "variable", "scale"):
        steps[name] = _floats(document["steps"][name], size)
    for name, limit in [("parent", size), ("variable", variables)]:
        if steps[name].min() < 0 or steps[name].max() >= limit:
            raise ValueError(f"a step's {name} is out of range")

    shear = constraint = orthogonal = None
    if part := document["shear"]:
        shear = _floats(part, variables, variables)
    if part := document["constraint"]:
        weights = _from_pairs(part["weights"], size)
        constraint = Constraint(int(part["place"]), weights, float(part["slack"]))
    if part := document["orthogonal"]:
        weights, stored = np.zeros((terms, size), np.complex128), _triangle(terms, size)
        weights[stored] = _from_pairs(part["weights"], stored.sum())
        norms, slack = _floats(part["norms"], terms), _floats(part["slack"], terms)
        orthogonal = OrthogonalBasis(weights, norms, slack)
    return {
        "names": tuple(document["names"]),
        "terms": document["terms"],
        "coefficients": _floats(document["coefficients"], terms),
        "standard_errors": _floats(document["standard_errors"], terms),
        "rank": int(document["rank"]),
        "r2": float(_floats(document["r2"])),
        "rmse": float(_floats(document["rmse"])),
        "degree": int(document["degree"]),
        "penalty": float(document["penalty"]),
        "intercept": bool(document["intercept"]),
        "rows": int(document["rows"]),
        "origins": dict(document["origins"]),
        "date_formats": dict(document.get("date_formats", {})),
        "_polynomial": Polynomial(shear, steps, _from_pairs(document["weights"], size), constraint),
        "_orthogonal": orthogonal,
        "_extent": _from_pairs(document["extent"], variables, 2),
    }


def finite_or_none(value: float) -> float | None:
    """Replace NaN and infinity, which JSON lacks, by None."""
    return float(value) if math.isfinite(value) else None


def _triangle(terms: int, size: int) -> NDArray[np.bool_]:
    """Mark the entries of `OrthogonalBasis.weights` that can differ from 0."""
    return np.tri(terms, size, size - terms, bool)


def _to_pairs(values: DoubleDouble) -> list[object]:
    return np.stack([values.real, values.imag], axis=-1).tolist()


def _from_pairs(pairs: ArrayLike, *shape: int) -> DoubleDouble:
    return _floats(pairs, *shape, 2).view(np.complex128).reshape(shape)


def _floats(values: ArrayLike, *shape: int) -> NDArray[np.float64]:
    return np.array(values, np.float64).reshape(shape)  # null becomes NaN
