"""`python -m notebooks` runs every notebook again in place, and draws the README's picture."""

import nbformat

from notebooks.execution import NOTEBOOKS, executed
from notebooks.images import PICTURE, picture

for path in NOTEBOOKS:
    nbformat.write(executed(path), path)
    print(f"Wrote notebooks/{path.name}")
PICTURE.write_bytes(picture())
print("Wrote docs/images/simplex.png")
