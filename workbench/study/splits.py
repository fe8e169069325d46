from workbench.study.chains.items import *  # noqa: F403  # MOVED
