from workbench.study.ratings.team import *  # noqa: F403  # MOVED
