"""`python -m lakebed` is the `lakebed` command."""

import sys

from lakebed._native import main

sys.exit(main())
