"""The stages that turn chains, ratings and labels into figures."""
