"""`python -m lfe_plugins` is the `lfe` command."""

import sys

from lfe_plugins.cli import main

if __name__ == "__main__":
    sys.exit(main())
