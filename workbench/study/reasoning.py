from workbench.study.chains.answers import *  # noqa: F403  # MOVED
