from workbench.study.results.attention import *  # noqa: F403  # MOVED
