from workbench.study.classifiers.cards import *  # noqa: F403  # MOVED
