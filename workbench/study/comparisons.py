from workbench.study.results.comparisons import *  # noqa: F403  # MOVED
