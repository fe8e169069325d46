from workbench.study.chains.identity import *  # noqa: F403  # MOVED
