"""The plots. A part that cannot be computed is left out, and a note says why.

The modules named `*drawing` take plain floats. The others compute what is drawn.
"""
