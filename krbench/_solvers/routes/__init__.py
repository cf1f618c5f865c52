"""The ways to solve a system for many cells at once."""

from krbench._solvers.routes.anchor import Anchor
from krbench._solvers.routes.band import Band
from krbench._solvers.routes.features import FeatureSpace
from krbench._solvers.routes.iterative import Iterative
from krbench._solvers.routes.prefix import Cholesky, Prefix
from krbench._solvers.routes.spectral import Eigen

# Each is asked about the cells that those before it leave. Routes that span sizes come first.
ROUTES = (Iterative(), Anchor(), Prefix(), Band(), Cholesky(), FeatureSpace(), Eigen())
