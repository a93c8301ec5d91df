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

# A pick's least gain, in units of the gain that one bin shows on noise. The best of a few hundred
# useless candidates reaches about this. At 11, weak but real picks were missed.
STRICTNESS = 8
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
# That of history, which trees gain from in numbers.
HISTORY_SHARE = 0.7

# A summary of a number may leave this many times the guide's error, and this share of that of its
# best column. Those that lagged further gained nothing on average, and each costs refits.
SUMMARY_LAG, SUMMARY_LEAD = 1.5, 0.9
# If the guide leaves this many times a summary's error, its residual on those columns is noise.
SUMMARY_RULES = 2.0

# Splitting

# Each row is held out once. With more rotations, picks recur more, but each costs a search.
ROTATIONS = 3
# Of the user's own splits, which often test a fifth each.
GIVEN_ROTATIONS = 4
# Where each test period starts, as shares of the rows in time order.
PERIODS = (0.55, 0.7, 0.85)
# Runs of neighbouring rows that are dealt into folds, to check an ordered file. With 200, time
# series that the features hurt passed.
RUNS = 40
# Runs that each count as one piece of evidence where the user's splits may follow the rows' order.
EVIDENCE_RUNS = 120
# The correlation between neighbouring rows in some column, from which a file is in order.
ORDERED_LIKENESS = 0.2
# A key acts as a customer if it has so many levels, and its rows' labels are so alike. Keys such
# as shops and postcodes, whose values come back in new rows, stay well below this.
# A car's model or a flight's route all but sets a number, so for regression the bar is higher.
LEAST_CUSTOMERS, CUSTOMER_LIKENESS = 30, {"classification": 0.8, "regression": 0.98}
# Equal rows are copies if independent columns would give fewer than this many such rows.
CHANCE_COPIES = 0.02
# The share of copies that the verdict mentions, and from which each is searched only once.
WORTH_A_MENTION = 0.05
# A near-copy lies where this many rows are expected, and at most this share of the way to the
# 48th nearest row.
CHANCE_TWINS, TWIN_RATIO = 0.2, 0.5
# They count if this share of the rows has one, and they differ in label this much less often than
# the next rows do.
LEAST_TWINS, TWIN_DISSENT = 0.2, 0.15
# And only if, for this share of the rows, the next row does differ.
LEAST_CONTRAST = 0.02

# Selecting

# A family's least gain on the screen, as a share of the loss. Below it a refit is wasted time.
WORTH_A_REFIT = 0.008
# Standard errors by which a family must lower the first rotation's loss for the others to be run.
PROMISE = -0.5
# Fewer rows than this, if also under a quarter of all, are too few to stop a search by themselves.
ENOUGH_TO_STOP = 1_000
# A pick that only one rotation made must remove this share of the loss from its test rows. One
# that recurs need only do no harm there. At 0.02 features were steadier, but gained 2 points less.
LEAST_HELD_OUT = 0.005

# Deciding

# Spreads by which the forecast gain must be above 0. At 0, more tables were hurt; at 1, the mean
# cut fell by 2 points. The user's own score must rise by KEEP_SCORE standard errors.
KEEP, KEEP_SCORE = 0.3, 0.5
# The least measured gain. Sets that showed less hurt the real model as often as they helped it.
LEAST_GAIN = 0.005
# How far a gain on a sample may be from that on all the rows, for each factor of e between them, as
# a share of the gain's root. It is set by generated tables of a million rows with many keys.
SAMPLE_DOUBT = 0.015
# Standard errors by which the model must beat guessing. This is what rejects shuffled labels.
SIGNAL = 2.0
# The share of the gain that must survive on runs of an ordered file. Of time series that the
# features would hurt, most fall below it, and most files that are merely sorted do not.
SURVIVING = 0.15
# Standard errors above that from which the other runs need not be tried.
CLEAR = 1.5
# A model that removes this share of guessing's loss leaves nothing to measure.
SOLVED = {"classification": 0.995, "regression": 0.99999}
# Rows that settle any state but a lookup's, and those that settle one cell of a lookup.
STATE_ROWS, CELL_ROWS = 300_000, 400
# Rows times features that state is learnt from, which sizes that step for a time budget.
ROWS_PER_SECOND = 3_000_000
