"""Read the rows to predict on, from a table, an array file or pictures."""

import math
from dataclasses import replace
from pathlib import Path

from slicebound.certificates.experiment import TrainedCertificate
from slicebound.config.data import Table
from slicebound.data import arrays
from slicebound.data.dataset import Inputs
from slicebound.data.images import folders, idx
from slicebound.data.images import reader as images
from slicebound.data.table import inputs as table_inputs
from slicebound.data.table.cells import Form
from slicebound.data.validation import MAX_ARRAY_VALUES, check_size
from slicebound.errors import InputError


def read_inputs(
    certificate: TrainedCertificate,
    path: Path,
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> Inputs:
    """A table is read as the training file was, unless the last three say otherwise."""
    data, shape, layout = certificate.config.data, certificate.input_shape, certificate.layout
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.suffix.lower() == ".npz":
        inputs = Inputs(arrays.load_inputs(str(path), data.traits.tokens))
    elif "idx3-ubyte" in path.name:
        inputs = Inputs(idx.pictures(path))
    elif data.is_folder and len(shape) == 3 and shape[0] in (1, 3):
        files, strays = folders.all_pictures(path, certificate.reading)
        values = len(files) * math.prod(certificate.feature_shape)
        check_size(str(path), values, MAX_ARRAY_VALUES, "values")
        own_size = getattr(data, "size", None) == "own"
        x = images.Pictures(files, (shape[0], shape[1], shape[2]), own_size, certificate.reading)
        return Inputs(x, files=tuple(files), notes=folders.left_out(path, strays))
    elif layout:
        form = Form("", "", True, sheet, separator, decimal, reading=certificate.reading)
        if isinstance(data, Table):
            form = replace(form, header=data.header is not False, missing=data.missing)
            form = replace(form, sheet=sheet or data.sheet)
        inputs = table_inputs.read(str(path), layout, form, certificate.class_names)
    else:
        raise InputError(
            f"The model was trained on arrays, and {path} is no .npz file. Save rows of shape "
            f"{shape} with numpy.savez(path, x=x)."
        )
    # Flat rows, or pictures without their axis of one channel, can be read in one way only.
    given = inputs.x[:1].shape[1:]
    if given != shape and (given == (math.prod(shape),) or (1, *given) == shape):
        return replace(inputs, x=inputs.x[:].reshape(len(inputs.x), *shape))
    return inputs
