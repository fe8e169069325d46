from workbench.study.ratings.verdicts import *  # noqa: F403  # MOVED
