from workbench.study.classifiers.labels import *  # noqa: F403  # MOVED
