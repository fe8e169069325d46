from workbench.study.results.interventions import *  # noqa: F403  # MOVED
