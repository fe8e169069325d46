"""The chains stage: generating and importing reasoning chains."""
