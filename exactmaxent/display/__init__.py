"""The table type, its renderers, and the base of every result."""
