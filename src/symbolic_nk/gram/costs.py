"""The Gram engine's cost model. These numbers choose between routes of equal accuracy, so they only set the time."""

# A few arrays of this shape fit in a core's own cache. With a width of 256, all of a column would share its slots.
CACHE_TILE = (128, 240)
LARGE_TILE = (512, 512)  # The series and the quadrature pay for each call, and keep to the cache by themselves.
JET_TILE = (64, 256)  # Under differential operators, a pair holds hundreds of numbers.
JET_OF_FULL_TILE = 25  # Jets with more numbers than this get smaller tiles.
TALLEST_TILE = 2048  # A matrix with few columns gets taller tiles, up to this many rows.
WORK_SPACE = 2**20  # about the number of floats that the arrays of one tile hold
IN_CACHE = 2**14  # So many pairs are summed at a time.
COPIED_AT_ONCE = 2**16  # So many entries of rows are gathered at a time, to measure their distances.
PANELS_AT_ONCE = 1024
SHARING_CENTRES = (20, 5, 1)  # So many neighbouring blurs try to share a rule. A panel has 20 nodes.
HERMITE_PANELS_AT_ONCE = 128  # Each of their nodes carries hundreds of Hermite functions.

FEWEST_FOR_TABLE = 2_000  # Fewer inner products cost less in balls than through a table.
FEWEST_FOR_CUBICS = 50_000  # Fewer entries cost less than the cubics' own nodes.
MOST_REDONE = 0.6  # Once so much of a tile has needed its gaps after all, later tiles keep them from the start.
GATHER_COST = 2  # A term of Mehler's series costs this much more for a single pair than for a pair in a whole tile.
FIRST_PAIR_GRID = (10, 8, 8)  # nodes in ν, λ and σ, from which a box estimates how many it needs
FIRST_FAR_GRID = (14, 8, 5)  # the same in ν/σ, λ and 1/σ

# So many scattered points cost as much as the grid of one box of a `ChebyshevTree`.
ANGLES_PER_GRID = 24
SCALES_PER_GRID = 12
PAIRS_PER_GRID = 4
FAR_PAIRS_PER_GRID = 16
GRADED_PAIRS_PER_GRID = 8  # A single pair already pays for a whole interpolant of the blur.
DERIVATIVE_PAIRS_PER_GRID = 12
NODES_PER_CELL = 2  # A box of a formula's values is cached, and serves thousands of integrals.
