from workbench.study.chains.runs import *  # noqa: F403  # MOVED
