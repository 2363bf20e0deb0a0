"""The files that a model may neither read nor change, known by their names."""

import re
from pathlib import Path

from empryo.genome.errors import BadInput
from empryo.genome.project import Project

_SECRET = re.compile(
    r"""(^|/)(
        \.env(?!.*\.(example|sample|template|dist)$)([._-][^/]*)? | [^/]*\.env | \.envrc
      | [^/]*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|tfvars|tfstate)
      | id_(rsa|dsa|ecdsa|ed25519)(_sk)?
      | \.(netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|dev\.vars)
      | (credentials|keys|secrets)\.(json|toml|ya?ml)
      | \.(ssh|aws|gnupg)/.*
    )$""",
    re.VERBOSE | re.IGNORECASE,
)


def is_secret(path: str) -> bool:
    return _SECRET.search(path) is not None


def refuse_secret(path: str) -> None:
    if is_secret(path):
        raise BadInput(
            "secret_file", f"{path} may hold secrets, so it is closed to you. Work without it."
        )


def open_path(project: Project, path: str) -> str:
    """The project's spelling of a path that a model may use. A link is judged by both its names."""
    refuse_secret(Path(path).as_posix())
    real = project.relative(path)
    refuse_secret(real)
    return real
