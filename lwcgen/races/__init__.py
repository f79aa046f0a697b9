"""Races against other people's code: their figures, and how lwcgen fares within their budgets."""
