"""Estimating equations on data: empirical likelihood and exponential tilting."""
