"""usage: python -m comparison.peers PEER PROBLEMS_FOLDER OUTPUT_JSON

NumPy and the peer's library are imported only once that is known to be installed.
"""

import sys
from importlib.util import find_spec
from pathlib import Path

from ..results import Results
from . import PEERS


def main(name: str, problems: Path, output: Path) -> None:
    library = "CuPy" if name == "cupy" else "JAX"
    if not find_spec(library.lower()):
        return Results(left_out=[f"{library}: it is not installed for {sys.executable}"]).save(output)

    from .timing import Peer, Unavailable, measure_case
    peer: Peer
    try:
        if name == "cupy":
            from .with_cupy import CupyPeer
            peer = CupyPeer()
        else:
            from .with_jax import JaxPeer
            peer = JaxPeer(loops_on_device=name == "jax_while")
    except Unavailable as reason:
        return Results(left_out=[f"{library}: {reason}"]).save(output)

    results = Results(peer.versions())
    for folder in sorted(problems.glob("*/*")):
        results.merge(measure_case(peer, PEERS[name], folder))
        results.save(output)


main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
