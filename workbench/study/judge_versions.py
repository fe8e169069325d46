from workbench.study.ratings.judge_versions import *  # noqa: F403  # MOVED
