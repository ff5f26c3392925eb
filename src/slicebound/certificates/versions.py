"""The versions of the libraries behind a certificate, to be named when something fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata

from slicebound import __version__
from slicebound.certificates.record import Certificate
from slicebound.errors import InputError


def installed(name: str) -> str:
    try:
        return __version__ if name == "slicebound" else metadata.version(name)
    except metadata.PackageNotFoundError:
        return "none"


def differing(certificate: Certificate) -> dict[str, str]:
    """This machine's version of each library that the certificate has another of."""
    own = {name: installed(name) for name in certificate.versions}
    return {name: version for name, version in own.items() if version != certificate.versions[name]}


def difference(certificate: Certificate) -> str:
    """A sentence after a space, or nothing."""
    pairs = [
        f"{name} {certificate.versions[name]} (here: {own})"
        for name, own in differing(certificate).items()
    ]
    return f" It was made with other libraries: {', '.join(pairs)}." if pairs else ""


@contextmanager
def named_on_failure(certificate: Certificate) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if (sentence := difference(certificate)) not in str(error):
            error.args = (f"{error}{sentence}",)
        raise
