"""An RDataFrame over the file of a Snapshot with variations."""

import functools
import re
from typing import Any

_KEEP_NOMINAL = """
namespace hepboost::python {
inline ROOT::RDF::RNode keep_nominal(ROOT::RDF::RNode frame, const std::string& mask) {
    return frame.Filter([](std::uint64_t bits) { return (bits & 1) == 1; }, {mask});
}
}"""


@functools.cache
def _declared() -> Any:
    import ROOT

    ROOT.gInterpreter.Declare(_KEEP_NOMINAL)
    return ROOT


def without_filler(frame: Any) -> Any:
    """The nominal events, unless `FilterAvailable` has chosen a variation's. Any other frame stays as it is."""
    import ROOT

    masks = [name for name in map(str, frame.GetColumnNames()) if re.fullmatch("R_rdf_mask_.+_0", name)]
    # A distributed frame does not tell its filters. ROOT then refuses the filler, and names FilterAvailable.
    if not masks or not hasattr(frame, "GetFilterNames"):
        return frame
    frame = ROOT.RDF.AsRNode(frame)  # The first node would list the filters of the whole graph.
    if "FilterAvailable" in map(str, frame.GetFilterNames()):
        return frame
    for mask in masks:  # A tree's name, and so its mask's, need not be valid C++.
        frame = _declared().hepboost.python.keep_nominal(frame, mask)
    return frame
