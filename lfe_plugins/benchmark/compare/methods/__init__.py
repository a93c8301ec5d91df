"""One file for each way of making features, loaded by path in the environment that it needs.

Each defines `generate(train, y, test, **options)`, which returns the two tables to be judged.
One that brings its own model defines `predict`, which returns the test rows' predictions and how
many columns the model read. Labels that are floats ask for regression.
Those that read history also get `later_labels`, the test rows', to read only once they are due.
Ours also returns the fitted transformer, whose verdict is read once the clock has stopped.
The peers' files import nothing from this package, as it is not installed beside them.
"""
