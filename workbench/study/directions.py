from workbench.study.results.directions import *  # noqa: F403  # MOVED
