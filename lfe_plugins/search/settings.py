"""The verified search's tuned settings, each with its reason. All were tuned on training tables.

Those that differ by the kind of model are attributes of its `ModelKind`.
"""

# Sampling

# Rows searched and held out together. Beyond this, picks hardly change, but time grows.
MAX_ROWS = 32_000
# What a search gets through, which sizes the sample for a time budget.
CELLS_PER_SECOND = 150_000
# Columns that the guide sees. Wider tables are shortlisted, as pairs grow with the square.
MAX_COLUMNS = 128

# Candidates

# Pair candidates that are built in a round. The recommender chooses which.
PAIR_BUDGET = 2_000
# Of those, how many stay in the running. Picks nearly always come from the first few dozen.
KEPT_FORMULAS, KEPT_LOOKUPS = 100, 50
# Picks of each kind that are combined once more, and with how many of the leading columns.
WINNERS, PARTNERS = 6, 24
# Candidates of each user's transformation. They are built in Python, so they cost more.
DECLARED = 500

# Picking

# A pick's least gain, in units of the gain that one bin shows on noise. The best of a few thousand
# useless candidates reaches about this.
STRICTNESS = 11.4
# Bins are coarse, so a pick leaves about this share of its own gain behind for its near twins.
LEFTOVER = 0.02
# The correlation from which two picks are one.
ALIKE = 0.97
# A formula's gain is multiplied by this each time that its length doubles, so that a longer one
# must win by more than the chance placing of bins.
PLAINNESS = 0.95
# The same for the user's own ideas, which win near ties: they are the ones that can be explained.
USERS_FAVOUR = 1.1
# The shares of `max_features` that formulas, and each other family, may take.
FORMULA_SHARE, LOOKUP_SHARE = 0.5, 0.27

# Selecting

# A family's least gain on the screen, as a share of the loss. Below it a refit is wasted time.
WORTH_A_REFIT = 0.008
# Standard errors by which lookups must lower the out-of-fold loss. It is negative because they
# improve with the rows that a fold lacks.
LOOKUP_MARGIN = -0.3
