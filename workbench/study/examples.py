from workbench.study.classifiers.examples import *  # noqa: F403  # MOVED
