from workbench.study.results.candidates import *  # noqa: F403  # MOVED
