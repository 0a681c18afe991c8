import sys

from exactmaxent.cli import main

sys.exit(main())
