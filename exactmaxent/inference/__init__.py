"""From data to a distribution: L-projections of counts, and posteriors."""
