from workbench.study.ratings.draws import *  # noqa: F403  # MOVED
