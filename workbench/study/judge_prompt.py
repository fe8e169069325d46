from workbench.study.ratings.judge_prompt import *  # noqa: F403  # MOVED
