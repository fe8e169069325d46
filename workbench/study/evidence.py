from workbench.study.ratings.current import *  # noqa: F403  # MOVED
