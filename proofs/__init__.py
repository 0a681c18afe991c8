"""The claims of the two papers, settled with the public interface of exactmaxent."""
