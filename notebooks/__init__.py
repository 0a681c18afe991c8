"""The notebooks, and the code that refreshes their outputs and the README's picture."""
