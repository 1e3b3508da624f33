"""The warnings that hepboost gives, so that each kind can be filtered or turned into an error."""


class HepboostWarning(UserWarning):
    """The base of every warning of this package."""


class CoverageWarning(HepboostWarning):
    """The target of a reweighting has events where the original has none."""


class FlatnessWarning(HepboostWarning):
    """No strength made a selection as flat as the tolerance asks."""
