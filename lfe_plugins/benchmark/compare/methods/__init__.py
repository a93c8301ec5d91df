"""One file for each way of making features, loaded by path in the environment that it needs.

Each defines `generate(train, y, test, **options)`, which returns the two tables to be judged.
Labels that are floats ask for regression.
Ours also returns the fitted transformer, whose verdict is read once the clock has stopped.
The peers' files import nothing from this package, as it is not installed beside them.
"""
