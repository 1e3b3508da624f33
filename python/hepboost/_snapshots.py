"""An RDataFrame over the file of a Snapshot with variations."""

import re
from typing import Any


def without_filler(frame: Any) -> Any:
    """The nominal events, unless `FilterAvailable` has chosen a variation's. Any other frame stays as it is."""
    import ROOT

    masks = [name for name in map(str, frame.GetColumnNames()) if re.fullmatch(r"R_rdf_mask_\w+_0", name)]
    # A distributed frame does not tell its filters. ROOT then refuses the filler, and names FilterAvailable.
    if not masks or not hasattr(frame, "GetFilterNames"):
        return frame
    frame = ROOT.RDF.AsRNode(frame)  # The first node would list the filters of the whole graph.
    if "FilterAvailable" in map(str, frame.GetFilterNames()):
        return frame
    return ROOT.RDF.AsRNode(frame.Filter(" && ".join(f"({mask} & 1) == 1" for mask in masks)))
