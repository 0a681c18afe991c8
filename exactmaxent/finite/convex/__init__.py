"""The weight on either side of a level of a convex statistic that is a sum over letters."""
